#include "passes/functionalize/WriteChecks.h"

#include "dialects/aten/Inference.h"
#include "dialects/aten/ops/Primitives.h"

using namespace mlir;

namespace atenc::aten {

void expectWritable(Operation *op, const Alias &target) {
  const std::optional<Layout> &layout = target.step.layout;
  bool isFill = findSchema(schemaOf(op)->functionalForm)->aliasing == Aliasing::Fills;
  if (layout && !isFill)
    require(negate(isExpanded(*layout)), "cannot write to an expanded tensor, of shape ",
            layout->shape, " and strides ", layout->strides);
  if (target.outermostIrregular() && target.isReinterpreted())
    unsupported("a write through windows or a broadcast that are viewed as another dtype");

  const std::optional<Layout> &base = target.storage->base->step.layout;
  // Symbolic strides of an input prove little about overlap, and the runtime checks the real ones.
  bool baseOverlaps =
      base && (isExpanded(*base).isTrue() ||
               (linearize(base->shape, base->strides).isConstant() && mayOverlapItself(*base)));
  if (baseOverlaps ||
      (!isFill && target.outermostIrregular() && (!layout || mayOverlapItself(*layout))))
    unsupported("a write to a tensor whose elements may overlap");
}

void expectOwnedByRegion(Operation *write, const Storage &storage) {
  Operation *allocation = storage.names.front().getDefiningOp();
  if (!isa<func::FuncOp>(write->getParentOp()) &&
      (storage.owner || !allocation || allocation->getBlock() != write->getBlock()))
    unsupported("a write, inside a branch or a loop, to a tensor that it did not make");
}

void expectOwnersKeepTheirShapes(Operation *op) {
  const OpSchema *schema = schemaOf(op);
  if (!schema || !schema->isView || !op->getName().stripDialect().split('.').first.ends_with("_"))
    return;
  if (Value self = op->getOperand(0); isa<BlockArgument>(self) || self.getDefiningOp<WeightOp>())
    unsupported("changing the shape of an input or a weight in place");
}

} // namespace atenc::aten
