#include "passes/decompose/Formula.h"

#include "dialects/aten/ops/Masks.formulas.inc"

namespace atenc::aten {

/// out[i] = mask[i] ? source[cumsum(mask)[i] - 1] : self[i], with i in row-major order.
static Expr decomposeMaskedScatter(Expr self, Expr mask, Expr source) {
  const Shape &shape = inferred().shape;
  Expr selected = broadcastTo(mask, shape);
  Expr position = reshapeTo(cumsum(reshapeTo(selected, {selected.numel()}), 0), shape) - 1;
  // Only selected positions load, and their bounds check is what reports a short source.
  return primGather(reshapeTo(source, {source.numel()}), {position}, selected, self,
                    "'source' has {bound} elements, but the mask selects more");
}

static Expr decomposeMaskedFill(Expr self, Expr mask, Expr value) {
  return where(mask, castTo(value, self.dtype()), self);
}

} // namespace atenc::aten
