#include "passes/fusion/Convolution.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/Kernel.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {

/// Appends zeros along `dim`, up to a multiple of `unit`.
static Expr filledUp(const Expr &tensor, int64_t dim, int64_t unit) {
  Shape shape = aten::withSize(tensor.shape(), dim, ceilDiv(tensor.size(dim), unit) * unit);
  if (shape == tensor.shape())
    return tensor;
  return aten::primGather(tensor, aten::indicesOf(shape), {}, aten::castTo(0, tensor.dtype()));
}

void lowerConvolution(Operation *op, FusionPlan &plan, aten::FunctionState &state) {
  constexpr int64_t panel = 16;
  OpBuilder builder(op);
  aten::Scope scope(builder, aten::locationOfParts(op), state);
  Expr images = filledUp(op->getOperand(0), 1, panel);
  if (plan.stridesOf(images.value()) != denseStrides(images.shape(), aten::Dims{0, 2, 3, 1})) {
    images = aten::toCopy(images);
    plan.putInnermost(images.value(), 1);
  }
  Expr filters = filledUp(filledUp(op->getOperand(1), 1, panel), 0, 2 * panel);
  filters = aten::view(filters, {floorDiv(filters.size(0), panel), panel, 9 * filters.size(1)});
  filters = aten::permute(filters, {0, 2, 1});

  Expr result(op->getResult(0));
  aten::Meta stored = result.meta();
  stored.shape[1] = ceilDiv(stored.shape[1], panel) * panel;
  auto routine = kernel::ConvolutionAttr::get(op->getContext(),
                                              aten::Arguments(op).attribute<Shape>("padding"));
  Value sums = kernel::LibraryCallOp::create(builder, aten::locationOfParts(op),
                                             stored.type(op->getContext()), routine,
                                             ValueRange{images.value(), filters.value()})
                   .getResult(0);
  plan.putInnermost(sums, 1);
  // A view of its own can take any layout that a user of the result needs.
  Value wanted = aten::slice(sums, 1, 0, result.size(1)).value();
  plan.putInnermost(wanted, 1);
  op->getResult(0).replaceAllUsesWith(wanted);
  plan.forget(op);
  op->erase();
}

} // namespace atenc::fusion
