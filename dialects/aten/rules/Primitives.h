#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// `size` with its -1 resolved.
Shape viewShape(const Expr &self, Shape size);
Shape expandShape(const Expr &self, Shape size);
Shape permuteShape(const Expr &self, const Dims &dims);

/// Where a Python slice of `size` elements starts.
SymInt sliceStart(const SymInt &size, const std::optional<SymInt> &start);

/// The elements that a Python slice selects from `size`.
struct SliceBounds {
  SymInt start, length;
};
SliceBounds sliceBounds(const SymInt &size, const std::optional<SymInt> &start,
                        const std::optional<SymInt> &end, const SymInt &step);

/// The shape that the index tensors of a gather or scatter on `tensor` and `others` broadcast to.
Shape indexedShape(const Expr &tensor, const std::vector<Expr> &indices,
                   llvm::ArrayRef<Expr> others);
Shape contractionShape(const Expr &self, const Expr &other);

/// The groups of `prim_quantized_matmul` are multiples of this, which any micro-kernel can take.
inline constexpr std::int64_t groupMultiple = 8;
/// How many rows of `codes` share a scale and a zero point.
SymInt groupOf(const Expr &codes, const Expr &scales, const Expr &zeroPoints);
void expectEncoding(const Expr &self, const Expr &codes, const Expr &scales,
                    const Expr &zeroPoints);

void expectCombiner(const std::string &combiner);
void expectSymbol(const SymInt &symbol);

} // namespace atenc::aten
