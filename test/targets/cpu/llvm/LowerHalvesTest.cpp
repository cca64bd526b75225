#include "runtime/base/Error.h"
#include "test/targets/cpu/llvm/Harness.h"

#include "llvm/ADT/APFloat.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace atenc::cpu::test {
namespace {

using testing::ElementsAre;

ATENC_ON_EACH_MACHINE(Halves);

/// A format, with LLVM's software floats as the reference.
struct Half {
  const char *name;
  const llvm::fltSemantics &(*semantics)();

  float extend(std::uint16_t bits) const {
    return llvm::APFloat(semantics(), llvm::APInt(16, bits)).convertToFloat();
  }
  float round(float x) const {
    llvm::APFloat number(x);
    bool isInexact = false;
    number.convert(semantics(), llvm::APFloat::rmNearestTiesToEven, &isInexact);
    return number.convertToFloat();
  }
};

constexpr auto halves =
    std::to_array<Half>({{"f16", llvm::APFloat::IEEEhalf}, {"bf16", llvm::APFloat::BFloat}});

std::vector<std::uint16_t> allBits() {
  std::vector<std::uint16_t> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  return bits;
}

bool isSame(float a, float b) {
  return (std::isnan(a) && std::isnan(b)) || std::bit_cast<int>(a) == std::bit_cast<int>(b);
}

TEST_P(Halves, EveryValueExtendsExactly) {
  for (Half half : halves)
    for (int lanes : {0, 8}) {
      Loop loop{"%r = arith.extf %x : $I to $O", half.name, "f32", lanes};
      std::vector<float> result = run<float>(loop, processor, allBits());
      for (std::uint16_t bits : allBits())
        ASSERT_PRED2(isSame, result[bits], half.extend(bits)) << half.name << " " << bits;
    }
}

TEST_P(Halves, RoundTripRoundsToNearestEven) {
  // Every tie of either format, and its neighbours.
  std::vector<float> x;
  for (std::uint32_t high = 0; high < 1 << 20; ++high)
    for (std::uint32_t low : {-1, 0, 1})
      x.push_back(std::bit_cast<float>((high << 12) + low));
  for (Half half : halves) {
    std::string body = concat("%h = arith.truncf %x : $I to $<", half.name,
                              ">\n%r = arith.extf %h : $<", half.name, "> to $O");
    std::vector<float> vectors = run<float>({.body = body}, processor, x);
    std::vector<float> scalars = run<float>({.body = body, .lanes = 0}, processor, x);
    for (std::size_t i = 0; i < x.size(); ++i)
      ASSERT_TRUE(isSame(vectors[i], half.round(x[i])) && isSame(scalars[i], vectors[i]))
          << half.name << " " << x[i];
  }
}

TEST_P(Halves, EachOpRoundsOnce) {
  std::vector<std::uint16_t> x = allBits();
  std::vector<std::uint16_t> y = x;
  for (std::uint16_t &bits : y)
    bits *= 40503; // An odd factor permutes the values.
  for (Half half : halves)
    for (int lanes : {0, 16}) {
      Loop loop{"%p = arith.mulf %x, %y : $I\n%r = arith.addf %p, %x : $I", half.name, half.name,
                lanes};
      std::vector<std::uint16_t> result = run<std::uint16_t>(loop, processor, x, y);
      for (std::size_t i = 0; i < x.size(); ++i) {
        float product = half.round(half.extend(x[i]) * half.extend(y[i]));
        ASSERT_PRED2(isSame, half.extend(result[i]), half.round(product + half.extend(x[i])))
            << half.name << " " << x[i] << " " << y[i];
      }
    }
}

TEST_P(Halves, WideNumbersRoundThroughF32) {
  // Each is just above a tie, but f32 makes it the tie, which goes down.
  Loop toF16{"%r = arith.truncf %x : $I to $O", "f64", "f16"};
  EXPECT_THAT((run<std::uint16_t, double>(toF16, processor, {1 + 0x1p-11 + 0x1p-40})),
              ElementsAre(0x3c00));
  Loop toBf16{"%r = arith.truncf %x : $I to $O", "f64", "bf16"};
  EXPECT_THAT((run<std::uint16_t, double>(toBf16, processor, {1 + 0x1p-8 + 0x1p-40})),
              ElementsAre(0x3f80));
  Loop fromInteger{"%r = arith.sitofp %x : $I to $O", "i32", "bf16"};
  EXPECT_THAT((run<std::uint16_t, int>(fromInteger, processor, {0x40400001})), ElementsAre(0x4e80));
}

TEST_P(Halves, SignFromF64NeedsNoHelper) {
  Loop loop{R"(%a = arith.truncf %x : f64 to f16
               %b = arith.truncf %y : f64 to f16
               %r = math.copysign %a, %b : f16)",
            "f64", "f16", 0};
  EXPECT_THAT((run<std::uint16_t, double>(loop, processor, {1}, {-2})), ElementsAre(0xbc00));
}

TEST_P(Halves, ConstantsPassThroughLoopsAndShuffles) {
  for (Half half : halves) {
    Loop loop{concat("%c = arith.constant dense<[1.5, -2.0]> : $I\n", "%s = arith.constant 0.25 : ",
                     half.name, "\n", "%t = vector.broadcast %s : ", half.name, R"( to $I
      %sum = scf.for %j = %first to %steps step %stride iter_args(%a = %c) -> $I : i64 {
        %b = arith.addf %a, %t : $I
        scf.yield %b : $I
      }
      %swapped = vector.shuffle %sum, %x [1, 0] : $I, $I
      %r = arith.extf %swapped : $I to $O)"),
              half.name, "f64", 2};
    EXPECT_THAT((run<double, std::uint16_t>(loop, processor, {0, 0})), ElementsAre(-1.75, 1.75));
  }
}

} // namespace
} // namespace atenc::cpu::test
