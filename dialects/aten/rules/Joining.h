#pragma once

#include "dialects/aten/rules/Factories.h"

namespace atenc::aten {

/// The shape of each tensor, with dimensions added up to `leastRank` as `atleast_3d` adds them.
std::vector<Shape> shapesOf(const std::vector<Expr> &tensors, std::int64_t leastRank = 0);
/// `cat` takes an empty vector beside tensors of any rank.
inline bool isSkippedByCat(const Shape &shape) { return shape == Shape{0}; }
Shape joinedShape(std::vector<Shape> shapes, std::int64_t dim);
Shape stackedShape(const std::vector<Expr> &tensors, std::int64_t dim);
DType joinedDType(const std::vector<Expr> &tensors);
/// The shape of each tensor, with a vector or a number as a column.
std::vector<Shape> columnShapes(const std::vector<Expr> &tensors);
void inferBlocks(Meta &result, const std::vector<Expr> &blocks);
void inferChunks(Meta &result, const std::vector<Expr> &tensors, std::int64_t dim,
                 std::int64_t chunks);
Shape combinationsShape(const Expr &self, std::int64_t count, bool withReplacement);
/// The shape that each sequence has once it is as long as the longest.
Shape longestShape(const std::vector<Expr> &sequences);

/// `shape`, padded to `rank` with leading ones.
Shape withLeadingOnes(Shape shape, std::size_t rank);
Shape tiledShape(const Expr &self, const Shape &repeats);
Shape repeatedShape(const Expr &self, const SymInt &repeats, std::optional<std::int64_t> dim,
                    const std::optional<SymInt> &outputSize);
void inferDiff(Meta &result, const Expr &self, std::int64_t order, std::int64_t dim,
               const Expr &prepend, const Expr &append);

void expectShifts(const Expr &self, const Shape &shifts, const Dims &dims);
Shape turnedShape(const Expr &self, std::int64_t turns, const Dims &dims);
Shape shuffledShape(const Expr &self, std::int64_t factor);
Shape unshuffledShape(const Expr &self, std::int64_t factor);

/// What is added to one dimension. A negative amount crops.
struct Padding {
  std::int64_t dim = 0;
  SymInt before, after;
};
/// `amounts` has a pair for each of the last dimensions, from the last backwards.
std::vector<Padding> paddingsOf(const Expr &self, const Shape &amounts);
Shape paddedShape(const Expr &self, const Shape &amounts, const std::string &mode);

Shape embeddedShape(const Expr &self, std::int64_t offset, std::int64_t dim1, std::int64_t dim2);
void expectShape(const Expr &operand, const Shape &shape);

} // namespace atenc::aten
