#include "runtime/base/Error.h"
#include "test/targets/cpu/llvm/Harness.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace atenc::cpu::test {
namespace {

using namespace testing;

ATENC_ON_EACH_MACHINE(Arithmetic);

TEST_P(Arithmetic, NumberThatDoesNotFitBecomesTheLowestInteger) {
  std::vector<float> x = {-2.7F, 3e9F, -1e30F, HUGE_VALF, NAN};
  for (int lanes : {0, 8}) {
    const char *body = "%r = arith.fptosi %x : $I to $O";
    EXPECT_THAT(run<std::int32_t>({body, "f32", "i32", lanes}, processor, x),
                ElementsAre(-2, INT32_MIN, INT32_MIN, INT32_MIN, INT32_MIN));
    EXPECT_THAT(run<std::int64_t>({body, "f32", "i64", lanes}, processor, x),
                ElementsAre(-2, 3'000'000'000, INT64_MIN, INT64_MIN, INT64_MIN));
  }
}

TEST_P(Arithmetic, ConstantConvertsAsAtRunTime) {
  Loop loop{"%c = arith.constant 1.0e30 : f32\n%r = arith.fptosi %c : f32 to i64", "f32", "i64", 0};
  EXPECT_THAT((run<std::int64_t, float>(loop, processor, {0})), ElementsAre(INT64_MIN));
}

TEST_P(Arithmetic, ExtremaKeepNanAndOrderZeros) {
  auto isZero = [](float zero) {
    return ResultOf([](float x) { return std::bit_cast<int>(x); }, std::bit_cast<int>(zero));
  };
  std::vector<float> x = {1, -3, NAN, 1, 0.0F, -0.0F};
  std::vector<float> y = {2, -4, 1, NAN, -0.0F, 0.0F};
  for (int lanes : {0, 8}) {
    EXPECT_THAT(
        run<float>({.body = "%r = arith.maximumf %x, %y : $I", .lanes = lanes}, processor, x, y),
        ElementsAre(2, -3, IsNan(), IsNan(), isZero(0), isZero(0)));
    EXPECT_THAT(
        run<float>({.body = "%r = arith.minimumf %x, %y : $I", .lanes = lanes}, processor, x, y),
        ElementsAre(1, -4, IsNan(), IsNan(), isZero(-0.0F), isZero(-0.0F)));
  }
}

TEST_P(Arithmetic, ExtremumReductionSeesEveryLane) {
  for (int lanes : {1, 2, 8, 32}) {
    auto reduce = [&](const char *kind, float odd) {
      std::vector<float> diagonal(static_cast<std::size_t>(lanes) * lanes, 1);
      for (std::size_t i = 0; i < diagonal.size(); i += lanes + 1)
        diagonal[i] = odd;
      Loop loop{.body = concat("%r = vector.reduction <", kind, ">, %x : $I into f32"),
                .lanes = lanes,
                .reduces = true};
      return run<float>(loop, processor, diagonal);
    };
    EXPECT_THAT(reduce("maximumf", 5), Each(5));
    EXPECT_THAT(reduce("minimumf", -5), Each(-5));
    EXPECT_THAT(reduce("maximumf", NAN), Each(IsNan()));
    EXPECT_THAT(reduce("minimumf", NAN), Each(IsNan()));
  }
}

TEST_P(Arithmetic, ExtremumReductionSeesItsAccumulator) {
  Loop loop{
      .body =
          "%c = arith.constant 3.0 : f64\n%r = vector.reduction <maximumf>, %x, %c : $I into f64",
      .input = "f64",
      .lanes = 2,
      .reduces = true};
  EXPECT_THAT((run<double, double>(loop, processor, {1, 2, 4, 1})), ElementsAre(3, 4));
}

TEST_P(Arithmetic, ReassociatedSumIsATree) {
  Loop loop{.body = "%r = vector.reduction <add>, %x fastmath<reassoc> : $I into f32",
            .lanes = 16,
            .reduces = true};
  std::vector<float> x(16);
  std::iota(x.begin(), x.end(), 1);
  EXPECT_THAT(run<float>(loop, processor, x), ElementsAre(136));
  EXPECT_THAT(assemblyOf(loop.source(), processor), HasSubstr("addps"));
}

} // namespace
} // namespace atenc::cpu::test
