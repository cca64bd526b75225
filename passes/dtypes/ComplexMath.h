#pragma once

#include "dialects/aten/Builders.h"

/// Complex arithmetic in terms of real ops, which are built in the current `Scope`.
namespace atenc::aten {

struct Complex {
  Expr re, im;
};

inline Complex operator+(const Complex &a, const Complex &b) { return {a.re + b.re, a.im + b.im}; }
inline Complex operator-(const Complex &a, const Complex &b) { return {a.re - b.re, a.im - b.im}; }
inline Complex operator*(const Complex &a, const Complex &b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
Complex operator/(const Complex &a, const Complex &b);

Complex complexPower(const Complex &base, const Complex &exponent);

/// The function that a unary op such as `aten.exp` is, on its principal branch. Null for an op that
/// takes no complex numbers.
using ComplexFunction = Complex (*)(const Complex &);
ComplexFunction complexFunctionOf(llvm::StringRef op);

} // namespace atenc::aten
