#pragma once

#include "dialects/aten/Scope.h"

// One function for each op but the in-place ones, named after its definition, such as
// `Expr cumsum(Expr self, int64_t dim, optional<DType> dtype = {})`.
#include "dialects/aten/Builders.inc"

namespace atenc::aten {

inline Expr operator+(const Expr &lhs, const Expr &rhs) { return add(lhs, rhs); }
inline Expr operator-(const Expr &lhs, const Expr &rhs) { return sub(lhs, rhs); }
inline Expr operator*(const Expr &lhs, const Expr &rhs) { return mul(lhs, rhs); }
inline Expr operator/(const Expr &lhs, const Expr &rhs) { return div(lhs, rhs); }
inline Expr operator-(const Expr &value) { return neg(value); }
inline Expr operator&(const Expr &lhs, const Expr &rhs) { return bitwiseAnd(lhs, rhs); }
inline Expr operator|(const Expr &lhs, const Expr &rhs) { return bitwiseOr(lhs, rhs); }
inline Expr operator^(const Expr &lhs, const Expr &rhs) { return bitwiseXor(lhs, rhs); }
inline Expr operator~(const Expr &value) { return bitwiseNot(value); }
inline Expr operator<(const Expr &lhs, const Expr &rhs) { return lt(lhs, rhs); }
inline Expr operator<=(const Expr &lhs, const Expr &rhs) { return le(lhs, rhs); }
inline Expr operator>(const Expr &lhs, const Expr &rhs) { return gt(lhs, rhs); }
inline Expr operator>=(const Expr &lhs, const Expr &rhs) { return ge(lhs, rhs); }

/// `value` as a tensor of `dtype`. These helpers build nothing where nothing would change, and
/// put a number on the scope's device.
Expr castTo(const Expr &value, DType dtype);
/// `value` in the dtype that eager computes in: f32 for f16 and bf16. Null stays null.
Expr widen(const Expr &value);
Expr broadcastTo(const Expr &value, const Shape &shape);
Expr reshapeTo(const Expr &value, const Shape &shape);
/// `value` with the dtype and device of `target`, broadcast to its shape.
Expr conformTo(const Expr &value, const Meta &target);

/// 0, 1, ..., size - 1 along `dim` of a tensor of `rank` whose other sizes are 1.
Expr iota(const SymInt &size, std::int64_t dim = 0, std::int64_t rank = 1);
/// An `iota` for each dimension: together, the index of every element of `shape`.
std::vector<Expr> indicesOf(const Shape &shape);

} // namespace atenc::aten
