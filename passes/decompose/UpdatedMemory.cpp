#include "passes/decompose/UpdatedMemory.h"

#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::aten {

Value withoutViews(Value value) {
  while (value.getDefiningOp() && roleOf(value.getDefiningOp()) == Role::View)
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

Shape indexVariables(const Shape &shape, StringRef prefix) {
  Shape index;
  for (const SymInt &size : shape)
    index.push_back(size == 1 ? 0 : SymInt::index(concat(prefix.str(), index.size()), size));
  return index;
}

UpdatedMemory::UpdatedMemory(func::FuncOp function) {
  for (auto write : function.getOps<CopyInPlaceOp>())
    written_.insert(write.getSelf());
}

bool UpdatedMemory::holds(Value value) const {
  value = withoutViews(value);
  while (auto scatter = value.getDefiningOp<PrimScatterOp>())
    value = withoutViews(scatter.getSelf());
  return written_.contains(value);
}

} // namespace atenc::aten
