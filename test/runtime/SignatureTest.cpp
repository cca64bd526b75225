#include "test/runtime/Fixture.h"

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

SymInt size(const char *name) { return SymInt::symbol(name, {.min = 0}); }

Integers echoed(const Builder &b, const std::vector<Tensor> &inputs) {
  return valuesOf<std::int64_t>(b.run(inputs).back());
}

TEST(Signature, RefusesWrongCountDTypeRankAndSize) {
  Builder b = adder({2});
  Tensor x = iota({2});
  EXPECT_THAT(b.runStatus({x}), fails(InvalidArgument, "expects 2 inputs, but got 1"));
  EXPECT_THAT(b.runStatus({x, integers({1, 2})}),
              fails(InvalidArgument, "'y' to be f32, but it is i64"));
  EXPECT_THAT(b.runStatus({x, iota({1, 2})}), fails(InvalidArgument, "'y' to be 1-d"));
  EXPECT_THAT(b.runStatus({x, iota({3})}),
              fails(InvalidArgument, "dimension 0 of input 'y' to be 2, but it is 3"));
}

TEST(Signature, OneExecutableServesManySizes) {
  Executable add = adder({size("n")}).load();
  for (std::int64_t n : {3, 0, 1, 100, 3}) {
    std::vector<float> sum = valuesOf(orThrow(add.run(std::vector{iota({n}), iota({n})}))[0]);
    ASSERT_EQ(std::ssize(sum), n);
    for (std::int64_t i = 0; i < n; ++i)
      ASSERT_EQ(sum[i], 2 * i);
  }
}

TEST(Signature, NamesTheRangeThatASizeLeaves) {
  Builder b = adder({2, SymInt::symbol("s", {2, 64})});
  EXPECT_EQ(b.runStatus({iota({2, 65}), iota({2, 65})}).message(),
            "expects dimension 1 of input 'x' to be from 2 to 64, but it is 65");
}

TEST(Signature, NamesBothInputsThatDisagree) {
  EXPECT_EQ(
      adder({size("n")}).runStatus({iota({4}), iota({5})}).message(),
      "expects dimension 0 of input 'y' to be 4, since dimension 0 of input 'x' is 4, but it is 5");
}

TEST(Signature, SolvesALinearSize) {
  SymInt s = SymInt::symbol("s", {1, 10});
  Builder b;
  b.input("x", {3 * s + 2});
  b.echo({s});
  EXPECT_THAT(echoed(b, {iota({14})}), ElementsAre(4));
  EXPECT_THAT(b.runStatus({iota({15})}), fails(InvalidArgument, "of the form 3 * s + 2"));
  EXPECT_THAT(b.runStatus({iota({35})}), fails(InvalidArgument, "from 5 to 32"));
}

TEST(Signature, ChecksAnExpressionOfSymbolsBoundLater) {
  SymInt m = size("m"), n = size("n");
  Builder b;
  b.input("derived", {floorDiv(m * n, 2)});
  b.input("x", {m, n});
  b.echo({m, n});
  EXPECT_THAT(echoed(b, {iota({7}), iota({3, 5})}), ElementsAre(3, 5));
  EXPECT_THAT(b.runStatus({iota({8}), iota({3, 5})}), fails(InvalidArgument, "'derived' to be 7"));
}

TEST(Signature, RefusesASymbolThatNoInputShows) {
  Builder b;
  b.input("x", {floorDiv(size("n"), 2)});
  EXPECT_THAT(b.loadStatus(), fails(Unsupported, "unsupported size"));
}

TEST(Signature, NumbersBindSymbolsOrMustBeEqual) {
  SymInt n = SymInt::symbol("n", {.max = 9});
  Builder b;
  b.number("free", n);
  b.number("fixed", 7);
  b.echo({n});
  EXPECT_THAT(echoed(b, {number(-3), number(7)}), ElementsAre(-3));
  EXPECT_THAT(b.runStatus({number(10), number(7)}), fails(InvalidArgument, "at most 9"));
  EXPECT_THAT(b.runStatus({number(0), number(8)}),
              fails(InvalidArgument, "'fixed' to be 7, but it is 8"));
}

TEST(Signature, ReadsASymbolFromAStrideOrChoosesOneThatFits) {
  SymInt pitch = SymInt::symbol("pitch", {.min = 2});
  Builder b;
  b.input("x", {size("rows"), 3}, DType::F32, {pitch, 1});
  b.echo({pitch});
  Tensor base = iota({64});
  EXPECT_THAT(echoed(b, {viewOf(base, {2, 3}, {10, 1})}), ElementsAre(10));
  EXPECT_THAT(echoed(b, {viewOf(base, {2, 3}, {1, 2})}), ElementsAre(3));
  EXPECT_THAT(echoed(b, {viewOf(base, {1, 3}, {0, 1})}), ElementsAre(2));
}

TEST(Signature, CopiesAnInputWithOtherStrides) {
  Tensor base = iota({6});
  EXPECT_THAT(
      valuesOf(adder({2, 3}).run({viewOf(base, {2, 3}, {1, 2}), viewOf(base, {2, 3}, {0, 1})})[0]),
      ElementsAre(0, 3, 6, 1, 4, 7));
}

TEST(Signature, CopiesAMisalignedInputButNoOther) {
  Builder b;
  BufferId x = b.input("x", {1, 2});
  b.launch("echoAddresses", {b.output({1}, DType::I64), x}, 1);
  Tensor base = iota({4});
  EXPECT_THAT(echoed(b, {viewOf(base, {1, 2}, {77, 1})}),
              ElementsAre(reinterpret_cast<std::int64_t>(base.data())));
  Tensor odd = orThrow(Tensor::view(base.data<char>() + 1, DType::F32, {1, 2}));
  EXPECT_EQ(echoed(b, {odd})[0] % 4, 0);
}

TEST(Signature, RefusesOtherStridesWhereACopyWouldBeWrong) {
  Builder exact = adder({2, 2});
  exact.program.entries[0].inputs[0].needsExactStrides = true;
  EXPECT_THAT(exact.runStatus({viewOf(iota({4}), {2, 2}, {1, 2}), iota({2, 2})}),
              fails(Unsupported, "'x' having strides [2, 1], but it has [1, 2]"));
  Builder expanded;
  expanded.input("x", {2, 2}, DType::F32, {0, 1});
  EXPECT_TRUE(expanded.runStatus({viewOf(iota({2}), {2, 2}, {0, 1})}).ok());
  EXPECT_THAT(expanded.runStatus({iota({2, 2})}), fails(Unsupported, "unsupported strides"));
}

TEST(Signature, WritesAStridedMutatedInputBackAndReturnsIt) {
  Tensor base = iota({4}), x = viewOf(base, {2}, {2});
  Tensor returned = accumulator({2}).run({x, floats({10, 20})})[0];
  EXPECT_THAT(valuesOf(base), ElementsAre(10, 1, 22, 3));
  EXPECT_EQ(returned.data(), x.data());
  EXPECT_EQ(returned.strides(), x.strides());
}

TEST(Signature, RefusesAMutatedInputThatSharesElements) {
  Tensor base = iota({4});
  EXPECT_THAT(accumulator({3}).runStatus({viewOf(base, {3}, {1}), viewOf(base, {3}, {1}, 1)}),
              fails(Unsupported, "'x' is written to, and shares memory with input 'y'"));
  EXPECT_THAT(accumulator({3}).runStatus({viewOf(base, {3}, {0}), iota({3})}),
              fails(Unsupported, "may repeat an element"));
}

TEST(Signature, AcceptsDisjointViewsOfOneStorage) {
  Tensor base = iota({8});
  accumulator({2, 2}).run({viewOf(base, {2, 2}, {4, 1}), viewOf(base, {2, 2}, {4, 1}, 2)});
  EXPECT_THAT(valuesOf(base), ElementsAre(2, 4, 2, 3, 10, 12, 6, 7));
}

} // namespace
} // namespace atenc::runtime::testing
