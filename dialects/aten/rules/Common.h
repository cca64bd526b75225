#pragma once

#include "dialects/aten/Inference.h"
#include "runtime/base/StoredDType.h"

/// The rules that ops of many families share. Each refuses what eager refuses, and skips a null
/// operand. Formulas may call them too.
namespace atenc::aten {

enum class DTypes { Any, Float, Bool, NotBool, Integer, IntegerOrBool, Index, Inexact, Complex };

/// A float or a complex dtype.
constexpr bool isInexact(DType dtype) { return isFloat(realDType(dtype)); }
/// The complex dtype whose parts hold `dtype`, or those of f32 if it is exact.
DType complexDType(DType dtype);
/// The type of a tensor as runtime/base/StoredDType.h stores it.
Meta storedMeta(Meta meta);
/// Makes `metas` the op's results.
void give(Inference &result, std::vector<Meta> metas);

void expectDType(const Expr &operand, DTypes dtypes);
DType expectSameDType(llvm::ArrayRef<Expr> operands);

/// The smallest dtype that holds both.
DType promoteDTypes(DType lhs, DType rhs);
/// `torch.result_type`: 0-d tensors and numbers widen the result only across categories.
DType resultDType(llvm::ArrayRef<Expr> operands);
/// Whether a result may be written to another dtype: never down from complex or float, or to bool.
bool canCast(DType from, DType to);
/// The dtype that eager computes in: f32 for f16 and bf16, and complex64 for complex32.
DType opmathDType(DType dtype);
/// The default dtype of `sum` and `prod`: i64 for bool and the integers.
DType summedDType(DType dtype);
/// For a float dtype.
double largestFinite(DType dtype);

enum class Promotion { Default, IntToFloat, AlwaysBool };
void promote(Inference &result, llvm::ArrayRef<Expr> operands, Promotion promotion, DTypes dtypes);

/// The integers that eager converts to an integer dtype or to f16 without an overflow error. Empty
/// for the other dtypes and i64, which take them all.
std::optional<Range> convertibleIntegers(DType dtype);
/// Refuses a literal number that `dtype` cannot hold.
void expectFits(const Expr &number, DType dtype);
void expectFits(llvm::StringRef name, const std::optional<Scalar> &number, DType dtype);

/// `dim` in [0, rank). A 0-d tensor takes dimensions 0 and -1.
std::int64_t wrapDim(std::int64_t dim, std::int64_t rank);
/// Also refuses a repeated dimension. The order is kept.
Dims wrapDims(const Dims &dims, std::int64_t rank);
Dims allDims(std::int64_t rank);
void expectRank(const Expr &operand, std::int64_t least, std::int64_t most);
inline void expectRank(const Expr &operand, std::int64_t rank) { expectRank(operand, rank, rank); }

/// The condition that two shapes are equal.
SymInt sameShape(const Shape &lhs, const Shape &rhs);
/// As in an exported program, only a size that cannot exceed 1 broadcasts; others must be equal.
Shape broadcastShapes(llvm::ArrayRef<Expr> operands);
Shape broadcastShapes(const Shape &lhs, const Shape &rhs);
void expectBroadcastsTo(const Expr &operand, const Shape &shape);

/// `shape` with the size of `dim` replaced. A negative `dim` counts from the end.
Shape withSize(Shape shape, std::int64_t dim, SymInt size);
/// The shape after reducing `dims`, which must be wrapped.
Shape reducedShape(const Shape &shape, const Dims &dims, bool keepdim);

} // namespace atenc::aten
