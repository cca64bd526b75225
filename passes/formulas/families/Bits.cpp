#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Bits.formulas.inc"

#include <cmath>

namespace atenc::aten {

static Expr bitsOf(Expr value) {
  std::int64_t bytes = bytesOf(value.dtype());
  return primBitcast(value, bytes == 8 ? DType::I64 : bytes == 4 ? DType::I32 : DType::I16);
}

/// Floats of one sign are ordered like their bit patterns, so a step adds or subtracts 1.
static Expr decomposeNextafter(Expr self, Expr other) {
  DType dtype = inferred().dtype;
  self = castTo(self, dtype);
  other = castTo(other, dtype);
  // A step away from zero starts at the zero that has the sign of `other`.
  Expr bits = bitsOf(where(eq(self, 0), copysign(self, other), self));
  Expr moved = where(eq(self, 0) | eq(other > self, self > 0), bits + 1, bits - 1);
  return where(isNan(self) | isNan(other), self + other,
               where(eq(self, other), other, primBitcast(moved, dtype)));
}

static std::array<Expr, 2> decomposeFrexp(Expr self) {
  self = widen(self);
  bool isDouble = self.dtype() == DType::F64;
  int fractionBits = isDouble ? 52 : 23;
  // The exponent field of 0.5, and one with all of its bits set.
  std::int64_t ofHalf = isDouble ? 1022 : 126, field = (2 * ofHalf) + 3;
  Expr isSubnormal = abs(self) < std::ldexp(1, static_cast<int>(-ofHalf));
  Expr bits = bitsOf(where(isSubnormal, self * std::ldexp(1, fractionBits), self));
  Expr exponent = (bitwiseRightShift(bits, fractionBits) & field) - ofHalf;
  Expr mantissa = (bits & ~(field << fractionBits)) | (ofHalf << fractionBits);
  Expr isOrdinary = isFinite(self) & ne(self, 0);
  return {where(isOrdinary, primBitcast(mantissa, self.dtype()), self),
          where(isOrdinary, where(isSubnormal, exponent - fractionBits, exponent), 0)};
}

static Expr rotateLeft(Expr word, int count) {
  return bitwiseLeftShift(word, count) | (bitwiseRightShift(word, 32 - count) & ((1 << count) - 1));
}

/// Threefry only adds, rotates and xors 32-bit words, which every target can vectorize. It is from
/// Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
static Expr decomposeThreefry(Expr counter, Expr key) {
  auto wordOf = [](Expr pair, int which) {
    return castTo(which ? bitwiseRightShift(pair, 32) : pair, DType::I32);
  };
  std::array keys{wordOf(key, 0), wordOf(key, 1), Expr()};
  keys[2] = keys[0] ^ keys[1] ^ 0x1BD11BDA;
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};

  Expr low = wordOf(counter, 0) + keys[0], high = wordOf(counter, 1) + keys[1];
  for (int round = 0; round < 20; ++round) {
    low = low + high;
    high = rotateLeft(high, rotations[round % 8]) ^ low;
    if (int injection = (round + 1) / 4; round % 4 == 3) {
      low = low + keys[injection % 3];
      high = high + (keys[(injection + 1) % 3] + injection);
    }
  }
  return bitwiseLeftShift(castTo(high, DType::I64), 32) | (castTo(low, DType::I64) & 0xFFFFFFFFLL);
}

} // namespace atenc::aten
