#include "test/runtime/symbolic/SymFixture.h"

namespace atenc {
namespace {

struct ShapeTest : SymFixture {
  std::vector<Shape> shapes{{2, 3, 4, 5, 6, 7},
                            {1, 8, 1, 8},
                            {s, t},
                            {2, s, 4, u, 16},
                            {s, s, t, u, s, 3},
                            {s + 1, 3, t + 1, 8},
                            {2, s - 1, t - 1, 4},
                            {s + u, floorDiv(s, 2) + 1, min(t, 64), 2 * t},
                            {s, floorDiv(t + 1, 2), floorDiv(t + 1, 2), 3}};

  static Shape indexInto(const Shape &shape) {
    Shape result;
    for (const SymInt &extent : shape)
      result.push_back(index(concat("i", result.size()), extent));
    return result;
  }
};

TEST_F(ShapeTest, StridesFollowTheOrder) {
  EXPECT_EQ(rowMajorStrides({2, s, 4}), (Shape{4 * s, 4, 1}));
  EXPECT_EQ(denseStrides({2, s, 4}, {0, 2, 1}), (Shape{4 * s, 1, s}));
}

TEST_F(ShapeTest, SpanCountsGaps) {
  EXPECT_EQ(spanOf({u, 4}, {4, 1}), 4 * u);
  EXPECT_EQ(spanOf({s, 4}, {8, 1}), 8 * s - 4);
  EXPECT_EQ(spanOf({0, 4}, {8, 1}), 0);
}

TEST_F(ShapeTest, LinearizeUndoesDelinearize) {
  for (const Shape &shape : shapes) {
    SymInt position = index("p", numel(shape));
    EXPECT_EQ(linearize(delinearize(position, shape), rowMajorStrides(shape)), position) << shape;
  }
}

TEST_F(ShapeTest, DigitsRecombineInAnyOrder) {
  for (const Shape &shape : shapes) {
    SymInt position = index("p", numel(shape));
    Shape digits = delinearize(position, shape), strides = rowMajorStrides(shape);
    EXPECT_EQ(linearize({digits.rbegin(), digits.rend()}, {strides.rbegin(), strides.rend()}),
              position)
        << shape;
  }
}

TEST_F(ShapeTest, DelinearizeUndoesLinearize) {
  for (const Shape &shape : shapes) {
    Shape at = indexInto(shape);
    EXPECT_EQ(delinearize(linearize(at, rowMajorStrides(shape)), shape), at) << shape;
  }
}

TEST_F(ShapeTest, DigitsAreInBounds) {
  for (const Shape &shape : shapes) {
    Shape digits = delinearize(index("p", numel(shape)), shape);
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
      EXPECT_EQ(both(le(0, digits[dim]), lt(digits[dim], shape[dim])), 1) << shape;
  }
}

TEST_F(ShapeTest, OnlyContiguousDimensionsRecombine) {
  SymInt p = index("p", 24 * s);
  EXPECT_EQ(linearize(delinearize(p, {2, 3, s, 4}), {24 * s, 8 * s, 4, 1}),
            8 * s * floorDiv(p, 4 * s) + mod(p, 4 * s));
}

TEST_F(ShapeTest, ReshapeThereAndBackIsTheIdentity) {
  std::vector<std::pair<Shape, Shape>> reshapes{{{6, 10}, {4, 15}},
                                                {{2, s, 64}, {2, s, 4, 16}},
                                                {{s, 6, t}, {3, t, 2, s}},
                                                {{s + 1, 12}, {4, s + 1, 3}},
                                                {{2, 3, 4, 5}, {5, 4, 3, 2}}};
  for (const auto &[from, to] : reshapes) {
    Shape at = indexInto(from);
    Shape there = delinearize(linearize(at, rowMajorStrides(from)), to);
    EXPECT_EQ(delinearize(linearize(there, rowMajorStrides(to)), from), at) << from << to;
  }
}

} // namespace
} // namespace atenc
