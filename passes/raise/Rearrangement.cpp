#include "passes/raise/Rearrangement.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/raise/IntegerRange.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::raise {

static bool onlyMoves(Operation *op) {
  auto gather = dyn_cast<aten::PrimGatherOp>(op);
  if (!gather)
    return aten::roleOf(op) == aten::Role::View;
  Expr padding(gather.getOtherwise());
  return !aten::makesChecks(op) && padding && soleValueOf(padding) == 0;
}

void Rearrangement::absorb(Expr &value) {
  for (Operation *op = value.value().getDefiningOp(); op && onlyMoves(op);
       op = value.value().getDefiningOp()) {
    steps_.push_back(op);
    value = op->getOperand(0);
  }
}

bool Rearrangement::pads() const { return llvm::any_of(steps_, llvm::IsaPred<aten::PrimGatherOp>); }

Expr Rearrangement::apply(Expr source, const Expr &padding) const {
  for (Operation *step : llvm::reverse(steps_)) {
    source = aten::broadcastTo(source, Expr(step->getOperand(0)).shape());
    Operation *copy = step->clone();
    copy->setOperand(0, source.value());
    if (auto gather = dyn_cast<aten::PrimGatherOp>(copy))
      gather.getOtherwiseMutable().set(aten::castTo(padding, source.dtype()).value());
    aten::Meta meta = Expr(step->getResult(0)).meta();
    meta.dtype = source.dtype();
    copy->getResult(0).setType(meta.type(step->getContext()));
    source = aten::Scope::current().builder().insert(copy)->getResult(0);
  }
  return source;
}

Shape Rearrangement::indexBefore(Shape index) const {
  for (Operation *step : steps_)
    index = aten::indexThroughView(step, index);
  return index;
}

} // namespace atenc::raise
