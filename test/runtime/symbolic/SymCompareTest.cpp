#include "test/runtime/symbolic/SymFixture.h"

namespace atenc {
namespace {

using SymCompareTest = SymFixture;

TEST_F(SymCompareTest, IndexIsBelowItsExtent) {
  for (const SymInt &n : {s, u, u - 1, min(s, u)}) {
    SymInt position = index("i", t) * n + index("j", n);
    EXPECT_EQ(lt(position, t * n), 1);
    EXPECT_EQ(le(0, position), 1);
    EXPECT_FALSE(lt(position, t * n - 1).isConstant());
  }
}

TEST_F(SymCompareTest, OnlyAnIndexShowsThatItsLoopRuns) {
  EXPECT_EQ(lt(index("i", u), u * u), 1);
  EXPECT_EQ(lt(0, u).str(), "le(1, u)");
}

TEST_F(SymCompareTest, QuotientsAndRemaindersAreBounded) {
  SymInt quotient = floorDiv(index("i", 8 * u), 8);
  EXPECT_EQ(lt(quotient, u), 1);
  EXPECT_EQ(lt(quotient * t + index("j", t), u * t), 1);
  EXPECT_EQ(lt(mod(x, u), u), 1);
  EXPECT_EQ(le(mod(u, s), u), 1);
  EXPECT_EQ(le(floorDiv(u, s), u), 1);
  EXPECT_EQ(le(u, 4 * ceilDiv(u, 4)), 1);
  EXPECT_EQ(lt(2 * index("i", ceilDiv(u, 2)), u), 1);
}

TEST_F(SymCompareTest, ProductIsAtLeastItsFactor) {
  EXPECT_EQ(ge(s * t, s), 1);
  EXPECT_EQ(ge((s - 1) * (t - 1), 0), 1);
  EXPECT_FALSE(ge(s * u, s).isConstant());
}

TEST_F(SymCompareTest, ExtremaAreBoundedByTheirArguments) {
  EXPECT_EQ(le(min(x, y), x), 1);
  EXPECT_EQ(ge(max(x, y), x), 1);
  EXPECT_EQ(eq(u - min(u, 1), max(u - 1, 0)), 1);
}

TEST_F(SymCompareTest, ProofsDecideExtrema) {
  SymInt n = size("n", 1, 512);
  EXPECT_EQ(min(n, 512), n);
  EXPECT_EQ(max(s - 1, 0), s - 1);
  EXPECT_EQ(min(min(x, y), x), min(y, x));
  EXPECT_EQ(min(min(s, 512), 256).str(), "min(s, 256)");
}

TEST_F(SymCompareTest, LimitsOfInt64DoNotOverflow) {
  EXPECT_EQ(min(x - 5, greatest), x - 5);
  EXPECT_EQ(max(x + 5, least), x + 5);
  EXPECT_EQ(max(s + least, 0), 0);
  EXPECT_EQ(le(x - 5, greatest), 1);
  EXPECT_EQ(lt(x, least), 0);
  for (std::int64_t limit : {least, least + 1, greatest - 1, greatest})
    for (std::int64_t offset : {-5, 0, 5})
      for (auto function : {eq, ne, lt, le, gt, ge, min, max}) {
        auto three = [](const Atom &) { return 3; };
        EXPECT_EQ(function(x + offset, limit).evaluate(three), function(3 + offset, limit));
        EXPECT_EQ(function(limit, offset - x).evaluate(three), function(limit, offset - 3));
      }
}

TEST_F(SymCompareTest, EqualConditionsAreEqual) {
  EXPECT_EQ(eq(s, t), eq(t, s));
  EXPECT_EQ(eq(2 * s + 2, 2 * t), eq(t - 1, s));
  EXPECT_EQ(eq(s * t, s), eq(t, 1));
  EXPECT_EQ(lt(0, s * u), lt(0, u));
  EXPECT_EQ(lt(s, t), ge(t - 1, s));
  EXPECT_EQ(le(2 * s, 9), lt(s, 5));
}

TEST_F(SymCompareTest, ConditionsPrintBothSides) {
  EXPECT_EQ(le(s - 64, 0).str(), "le(s, 64)");
  EXPECT_EQ(eq(256, u).str(), "eq(u, 256)");
  EXPECT_EQ(gt(s, t).str(), "le(t + 1, s)");
}

TEST_F(SymCompareTest, DivisibilityDecidesEquality) {
  EXPECT_EQ(eq(2 * x, 1), 0);
  EXPECT_EQ(ne(4 * x + 1, 6 * y), 1);
}

TEST_F(SymCompareTest, LogicFolds) {
  for (const SymInt &c : {le(s, t), eq(s, t), ne(s, 4), both(le(s, 8), eq(x, y))}) {
    EXPECT_EQ((Shape{both(c, 1), both(0, c), both(c, c), both(c, negate(c))}), (Shape{c, 0, c, 0}));
    EXPECT_EQ((Shape{either(c, 1), either(0, c), either(c, c)}), (Shape{1, c, c}));
    EXPECT_EQ(negate(negate(c)), c);
    EXPECT_EQ(ne(c, 0), c);
    EXPECT_EQ(choose(c, x, x), x);
  }
  EXPECT_EQ(choose(1, x, y), x);
  EXPECT_EQ(choose(0, x, y), y);
}

TEST_F(SymCompareTest, ChoiceIsBoundedByBothCases) { EXPECT_EQ(ge(choose(eq(x, y), s, t), 1), 1); }

} // namespace
} // namespace atenc
