#pragma once

#include "dialects/aten/rules/Joining.h"

namespace atenc::aten {

inline bool isMask(const Expr &index) {
  return index && (index.dtype() == DType::Bool || index.dtype() == DType::U8);
}

/// How NumPy's advanced indexing lays out its result. The indices broadcast to `rank` dimensions,
/// which start at `first`: in place of the indexed ones if those are adjacent, or else in front.
struct IndexLayout {
  Shape shape;
  std::int64_t first = 0;
  std::int64_t rank = 0;
};
/// `indices` has the shape of the integer index of each leading dimension that has one.
IndexLayout layOutIndices(const Shape &shape, const std::vector<std::optional<Shape>> &indices);

/// Each mask adds a data-dependent size.
Shape advancedIndexShape(const Expr &self, const std::vector<Expr> &indices);
void expectIndexPut(const Expr &self, const std::vector<Expr> &indices, const Expr &values);

void expectI64(const Expr &index);
Shape selectionShape(const Expr &self, std::int64_t dim, const Expr &index);
/// Refuses a `source` that is unlike the result of `index_select`.
void expectSelection(const Expr &self, std::int64_t dim, const Expr &index, const Expr &source);
/// Refuses an `index` that is larger than `tensor` in a dimension other than `except`.
void expectIndexInside(const Expr &index, const Expr &tensor, std::optional<std::int64_t> except);
void expectScatter(const Expr &self, std::int64_t dim, const Expr &index, const Expr &source);
void expectReduction(const std::string &reduction, llvm::ArrayRef<llvm::StringRef> known);

Shape takenShape(const Expr &self, const Expr &indices, std::optional<std::int64_t> dim);
Shape interleavedShape(const Expr &self, const Expr &repeats, std::optional<std::int64_t> dim,
                       const std::optional<SymInt> &outputSize);

} // namespace atenc::aten
