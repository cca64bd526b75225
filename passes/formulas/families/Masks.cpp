#include "passes/formulas/Formula.h"
#include "passes/formulas/Overflow.h"

#include "dialects/aten/ops/Masks.formulas.inc"

namespace atenc::aten {

/// The number of selected positions before each that is selected, in row-major order.
static Expr rankAmongSelected(Expr selected) {
  return reshapeTo(cumsum(reshapeTo(selected, {selected.numel()}), 0), selected.shape()) - 1;
}

/// out[i] = mask[i] ? source[cumsum(mask)[i] - 1] : self[i], with i in row-major order.
static Expr decomposeMaskedScatter(Expr self, Expr mask, Expr source) {
  Expr selected = broadcastTo(mask, inferred().shape);
  Expr position = rankAmongSelected(selected);
  // Only selected positions load, and their bounds check is what reports a short source.
  return primGather(reshapeTo(source, {source.numel()}), {position}, selected, self,
                    "'source' has {bound} elements, but the mask selects more");
}

static Expr decomposeMaskedScatterBackward(Expr gradOutput, Expr mask, const Shape &sizes) {
  Expr selected = broadcastTo(mask, broadcastShapes({gradOutput, mask}));
  return asResult(primScatter(newZeros(gradOutput, {numel(sizes)}), {rankAmongSelected(selected)},
                              gradOutput, selected, {},
                              "'sizes' has {bound} elements, but the mask selects more"));
}

static Expr decomposeMaskedFill(Expr self, Expr mask, Expr value) {
  return where(mask, checkedCast(value, self.dtype()), self);
}

} // namespace atenc::aten
