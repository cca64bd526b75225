#pragma once

#include "dialects/aten/rules/Primitives.h"

namespace atenc::aten {

/// `shape` with a new dimension, which has position `dim` afterwards.
Shape withNewDim(Shape shape, std::int64_t dim, SymInt size);
Shape withoutDim(Shape shape, std::int64_t dim);
/// Wraps a negative position, which counts from the end, by adding `size`.
SymInt fromStart(const SymInt &position, const SymInt &size);

Shape flattenedShape(const Expr &self, std::int64_t first, std::int64_t last);
Shape unflattenedShape(const Expr &self, std::int64_t dim, Shape sizes);
Shape squeezedShape(const Expr &self, const Dims &dims);
Shape shapeOfRankAtLeast(const Expr &self, std::int64_t rank);
/// The shape of `view(dtype)`: the last dimension scales by the ratio of the element sizes.
Shape reinterpretedShape(const Expr &self, DType dtype);
std::vector<Meta> withShape(const std::vector<Expr> &tensors, const Shape &shape);
/// The dimension along which each vector of a `meshgrid` lies.
Dims gridDims(std::int64_t count, const std::string &indexing);
Shape gridShape(const std::vector<Expr> &tensors, const std::string &indexing);

/// These give the argument of `permute`.
Dims swappedDims(const Expr &self, std::int64_t first, std::int64_t second);
Dims movedDims(const Expr &self, const Dims &sources, const Dims &destinations);

Shape slicedShape(const Expr &self, std::int64_t dim, const std::optional<SymInt> &start,
                  const std::optional<SymInt> &end, const SymInt &step);
Shape selectedShape(const Expr &self, std::int64_t dim, const SymInt &index);
Shape narrowedShape(const Expr &self, std::int64_t dim, const SymInt &start, const SymInt &length);
Shape diagonalShape(const Shape &shape, std::int64_t offset, std::int64_t dim1, std::int64_t dim2);
Shape unfoldedShape(const Expr &self, std::int64_t dim, const SymInt &size, const SymInt &step);

/// The result shapes of the ops that split a dimension. If the number of results is symbolic, a
/// guard requires it to equal `traced`.
std::vector<Shape> unboundShapes(const Expr &self, std::int64_t dim,
                                 std::optional<std::int64_t> traced);
std::vector<Shape> pieceShapes(const Expr &self, const Shape &sizes, std::int64_t dim);
std::vector<Shape> splitShapes(const Expr &self, const SymInt &size, std::int64_t dim,
                               std::optional<std::int64_t> traced);
std::vector<Shape> chunkShapes(const Expr &self, std::int64_t chunks, std::int64_t dim,
                               std::optional<std::int64_t> traced);
std::vector<Shape> sectionShapes(const Expr &self, std::int64_t sections, std::int64_t dim);
std::vector<Shape> shapesBetween(const Expr &self, Shape cuts, std::int64_t dim);
std::vector<Shape> equalSectionShapes(const Expr &self, std::int64_t sections, std::int64_t dim);
/// `dim`, or the last dimension of a tensor that has fewer.
std::int64_t splitDim(const Expr &self, std::int64_t dim, std::int64_t leastRank = 1);

void expectStrides(const Shape &size, const Shape &stride, const std::optional<SymInt> &offset);

} // namespace atenc::aten
