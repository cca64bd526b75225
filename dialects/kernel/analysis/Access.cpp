#include "dialects/kernel/analysis/Access.h"

using namespace mlir;

namespace atenc::kernel {

Access Access::of(Operation *op) {
  return TypeSwitch<Operation *, Access>(op).Case<LoadOp, StoreOp>([&](auto known) {
    Access access = at(known.getIndex());
    access.buffer = known.getBuffer();
    access.predicate = known.getPredicate();
    access.op = op;
    return access;
  });
}

Access Access::at(Value index) {
  Access access;
  if (auto expression = index.getDefiningOp<IndexOp>()) {
    access.position = expression.getExpression();
    for (auto [name, value] :
         llvm::zip(expression.getNames().getAsValueRange<StringAttr>(), expression.getValues()))
      access.data.emplace_back(name, value);
  } else if (auto constant = index.getDefiningOp<arith::ConstantIntOp>()) {
    access.position = constant.value();
  } else {
    access.data.emplace_back("position", index);
    access.position = SymInt::symbol("position");
  }
  return access;
}

std::optional<SymInt> Access::strideOf(StringRef loop, function_ref<bool(Value)> varies) const {
  if (llvm::any_of(llvm::make_second_range(data), varies))
    return std::nullopt;
  return position.strideOf(loop);
}

std::optional<SymInt> Access::uniformStrideOf(const Loop &loop, const Loops &loops) const {
  std::optional<SymInt> stride = strideOf(loop.name, [](Value) { return true; });
  return stride && !usesAnyOf(*stride, loops) ? stride : std::nullopt;
}

bool separates(const Loop &loop, const SymInt &position) {
  std::optional<SymInt> stride = position.strideOf(loop.name);
  if (!stride || stride->range().min < 0 || *stride == 0)
    return false;
  SymInt digits = floorDiv(position, *stride), rest = digits - loop.index();
  if (rest == 0)
    return true;
  // The higher digits must be a multiple of some base that is at least the loop's extent.
  Shape bases{loop.extent};
  for (const SymInt &symbol : rest.symbols())
    if (std::optional<SymInt> base = rest.strideOf(symbol.atom()->name))
      bases.push_back(*base);
  return llvm::any_of(bases, [&](const SymInt &base) {
    return base != 0 && ge(base, loop.extent).isTrue() && mod(rest, base) == 0;
  });
}

Accesses accessesIn(Block &block) {
  Accesses accesses;
  block.walk([&](Operation *op) {
    if (isa<LoadOp, StoreOp>(op))
      accesses.push_back(Access::of(op));
  });
  return accesses;
}

} // namespace atenc::kernel
