#include "test/runtime/symbolic/SymFixture.h"

namespace atenc {
namespace {

using SymIntTest = SymFixture;

TEST_F(SymIntTest, EqualPolynomialsAreEqual) {
  EXPECT_EQ((s + t) * (s - t), s * s - t * t);
  EXPECT_EQ((t * s + 1).hash(), (1 + size("s", 1) * t).hash());
  EXPECT_EQ(s + 3 - s, 3);
  EXPECT_NE(s + 1, s);
}

TEST_F(SymIntTest, SymbolsAreEqualByNameAndRange) {
  EXPECT_EQ(s, size("s", 1));
  EXPECT_NE(s, size("s", 2));
  EXPECT_NE(index("i", s), index("i", t));
  EXPECT_LT(compare(s, t), 0);
  EXPECT_GT(compare(t, s), 0);
}

TEST_F(SymIntTest, SymbolWithOneValueStaysASymbol) { EXPECT_EQ(size("n", 4, 4).str(), "n"); }

TEST_F(SymIntTest, IndexOfExtentOneIsZero) { EXPECT_EQ(index("i", 1), 0); }

TEST_F(SymIntTest, PrintsAdditionsFirst) {
  EXPECT_EQ((2 * s + floorDiv(t + 3, 4)).str(), "2 * s + floordiv(t + 3, 4)");
  EXPECT_EQ((t - s * s - 1).str(), "t - s * s - 1");
  EXPECT_EQ((7 - s).str(), "7 - s");
  EXPECT_EQ((-2 * s - 1).str(), "-2 * s - 1");
  EXPECT_EQ(SymInt(least).str(), "-9223372036854775808");
}

TEST_F(SymIntTest, AppliesFunctionsByTheirPrintedNames) {
  EXPECT_EQ(applyFunction("mod", s, t), mod(s, t));
  EXPECT_EQ(applyFunction("le", s, t), le(s, t));
  EXPECT_EQ(applyFunction("pow", s, t), std::nullopt);
}

TEST_F(SymIntTest, ListsSymbolsButNotExtents) {
  SymInt i = index("i", u), value = t * mod(i, s) + t;
  EXPECT_EQ(value.symbols(), (Shape{i, s, t}));
  EXPECT_TRUE(value.dependsOn("s"));
  EXPECT_FALSE(value.dependsOn("u"));
}

TEST_F(SymIntTest, FindsStrideOnlyWhereLinear) {
  EXPECT_EQ((x * (s + 1) + mod(y, 4)).strideOf("x"), s + 1);
  EXPECT_EQ(s.strideOf("x"), 0);
  EXPECT_EQ((x * x).strideOf("x"), std::nullopt);
  EXPECT_EQ((x + mod(x, 4)).strideOf("x"), std::nullopt);
}

TEST_F(SymIntTest, SubstitutionSimplifiesAgain) {
  SymInt i = index("i", t), j = index("j", s);
  EXPECT_EQ(floorDiv(x, s).substitute("x", i * s + j), i);
  EXPECT_EQ((y * floorDiv(x, 4) + mod(x, 4)).substitute("y", 4), x);
}

TEST_F(SymIntTest, SubstitutionIsSimultaneous) {
  auto swap = [&](const Atom &atom) { return atom.name == "s" ? t : s; };
  EXPECT_EQ((s + 2 * t).substitute(swap), t + 2 * s);
}

TEST_F(SymIntTest, SubstitutionReachesExtents) {
  EXPECT_EQ(index("i", s).substitute("s", s + 1), index("i", s + 1));
}

TEST_F(SymIntTest, RangesSaturate) {
  EXPECT_EQ((s * t + 2).range(), (Range{3, greatest}));
  EXPECT_EQ((-s * greatest).range(), (Range{least, -greatest}));
  EXPECT_EQ((index("i", 4) * 8 - index("j", 8)).range(), (Range{-7, 24}));
}

TEST_F(SymIntTest, RangeKeepsTheSignOfAReversedIndex) {
  EXPECT_EQ((s - 1 - index("i", s)).range().min, 0);
}

TEST_F(SymIntTest, OverflowThrows) {
  EXPECT_THROW(SymInt(greatest) + 1, Error);
  EXPECT_THROW(s * greatest * 2, Error);
  EXPECT_THROW(-SymInt(least), Error);
  EXPECT_THROW(floorDiv(least, -1), Error);
  EXPECT_THROW((s * s).evaluate([](const Atom &) { return greatest; }), Error);
}

TEST_F(SymIntTest, EmptyRangeThrows) { EXPECT_THROW(size("n", 2, 1), Error); }

/// Applies `step` until it throws, and fails if it never does.
template <typename Step>
void expectBlowUpThrows(SymInt value, const Step &step) {
  auto grow = [&] {
    for (int round = 0; round < 1000; ++round)
      value = step(value, SymInt::symbol(concat("n", round), {1, Range::infinity}));
  };
  EXPECT_THROW(grow(), Error);
}

TEST_F(SymIntTest, TooManyTermsThrow) {
  expectBlowUpThrows(s, [](const SymInt &value, const SymInt &n) { return value * (n + 1); });
}

TEST_F(SymIntTest, TooHighAPowerThrows) {
  expectBlowUpThrows(s, [](const SymInt &value, const SymInt &) { return value * value; });
}

TEST_F(SymIntTest, TooDeepANestThrows) {
  expectBlowUpThrows(s, [](const SymInt &value, const SymInt &n) { return mod(value + 1, n); });
  expectBlowUpThrows(s, [](const SymInt &value, const SymInt &n) { return min(value + 1, n); });
}

TEST_F(SymIntTest, TooLargeATreeThrows) {
  expectBlowUpThrows(s, [](const SymInt &value, const SymInt &n) {
    return 3 * mod(value, n) + 5 * floorDiv(value, n + 1);
  });
}

} // namespace
} // namespace atenc
