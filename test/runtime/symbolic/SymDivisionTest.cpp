#include "test/runtime/symbolic/SymFixture.h"

namespace atenc {
namespace {

using SymDivisionTest = SymFixture;

TEST_F(SymDivisionTest, ConstantsRoundDown) {
  EXPECT_EQ(floorDiv(-7, 2), -4);
  EXPECT_EQ(mod(-7, 2), 1);
  EXPECT_EQ(mod(7, -2), -1);
  EXPECT_EQ(mod(least, -1), 0);
  EXPECT_EQ(ceilDiv(greatest, greatest), 1);
}

TEST_F(SymDivisionTest, ZeroDivisorThrows) {
  EXPECT_THROW(floorDiv(s, 0), Error);
  EXPECT_THROW(mod(s, 0), Error);
  EXPECT_THROW(floorDiv(s, u).evaluate([](const Atom &) { return 0; }), Error);
}

TEST_F(SymDivisionTest, MultiplesComeOut) {
  for (const SymInt &n : {s, u}) {
    SymInt i = index("i", t), low = index("j", n) * 8 + index("k", 8);
    EXPECT_EQ(floorDiv(i * 8 * n + low, 8 * n), i);
    EXPECT_EQ(mod(i * 8 * n + low, 8 * n), low);
  }
  EXPECT_EQ(floorDiv(4 * x + y, 4), x + floorDiv(y, 4));
}

TEST_F(SymDivisionTest, OffsetsHaveOneForm) {
  EXPECT_EQ(floorDiv(s - 1, 2) + 1, floorDiv(s + 1, 2));
  EXPECT_EQ(ceilDiv(s, 4), floorDiv(s + 3, 4));
}

TEST_F(SymDivisionTest, CommonFactorsCancel) {
  SymInt i = index("i", s), k = index("k", 64), j = index("j", u);
  EXPECT_EQ(floorDiv(32 * u, 8 * u), 4);
  EXPECT_EQ(floorDiv(i * 64 + k, 128), floorDiv(i, 2));
  EXPECT_EQ(mod(i * 64 + k, 128), 64 * mod(i, 2) + k);
  EXPECT_EQ(floorDiv(i * u + j, 4 * u), floorDiv(i, 4));
  EXPECT_EQ(floorDiv(12 * x + 18 * y + index("k", 6), 36), floorDiv(2 * x + 3 * y, 6));
}

TEST_F(SymDivisionTest, NestedQuotientsMerge) {
  EXPECT_EQ(floorDiv(floorDiv(x, 4), s), floorDiv(x, 4 * s));
  EXPECT_EQ(floorDiv(floorDiv(x + 1, 2) + 1, 2), floorDiv(x + 3, 4));
}

TEST_F(SymDivisionTest, NestedRemaindersMerge) {
  EXPECT_EQ(mod(mod(x, 8), 4), mod(x, 4));
  EXPECT_EQ(mod(mod(x, 4), 8), mod(x, 4));
  EXPECT_EQ(mod(mod(x, s * t) + y, s), mod(x + y, s));
  EXPECT_EQ(floorDiv(mod(x, 8 * s), s), mod(floorDiv(x, s), 8));
}

TEST_F(SymDivisionTest, SumsDivide) {
  EXPECT_EQ(floorDiv((s + 1) * (t + 1), s + 1), t + 1);
  for (const SymInt &n : {s + 1, s - 1, u - 1, floorDiv(s, 2) + 1, s + u}) {
    SymInt i = index("i", t), j = index("j", n);
    EXPECT_EQ(floorDiv(i * n + j, n), i);
    EXPECT_EQ(mod(i * n + j, n), j);
    EXPECT_EQ(floorDiv(i * n + j, 2 * n), floorDiv(i, 2));
    EXPECT_EQ(floorDiv(i * n + j, (t + 2) * n), 0);
  }
}

TEST_F(SymDivisionTest, ReversedIndexDivides) {
  SymInt i = index("i", t), j = s - 1 - index("j", s);
  EXPECT_EQ(floorDiv(i * s + j, s), i);
  EXPECT_EQ(mod(i * s + j, s), j);
}

TEST_F(SymDivisionTest, QuotientWithOneValueIsConstant) {
  SymInt n = size("n", 16, 23);
  EXPECT_EQ(floorDiv(n, 8), 2);
  EXPECT_EQ(mod(n, 8), n - 16);
  EXPECT_EQ(ceilDiv(size("m", 1, 512), greatest), 1);
}

TEST_F(SymDivisionTest, HugeDivisorDoesNotOverflow) {
  EXPECT_EQ(ceilDiv(u, greatest).evaluate([](const Atom &) { return 5; }), 1);
}

TEST_F(SymDivisionTest, QuotientAndRemainderRecombine) {
  for (const SymInt &n : {SymInt(4), s, s + 1, y})
    for (const SymInt &factor : {SymInt(1), SymInt(-3), t, t + 1})
      EXPECT_EQ(factor * n * floorDiv(x, n) + u + factor * mod(x, n), factor * x + u);
  EXPECT_EQ(x - mod(x, 4), 4 * floorDiv(x, 4));
}

TEST_F(SymDivisionTest, AdjacentDigitsRecombine) {
  EXPECT_EQ(4 * mod(floorDiv(x, 4), s) + mod(x, 4), mod(x, 4 * s));
  EXPECT_EQ(3 * mod(floorDiv(x, 6), 5) + mod(floorDiv(x, 2), 3), mod(floorDiv(x, 2), 15));
}

TEST_F(SymDivisionTest, DigitsWithAGapStayApart) {
  EXPECT_EQ((8 * floorDiv(x, 4) + mod(x, 4)).str(), "8 * floordiv(x, 4) + mod(x, 4)");
}

} // namespace
} // namespace atenc
