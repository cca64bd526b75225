#pragma once

#include "dialects/aten/Schema.h"
#include "dialects/kernel/Kernel.h"

/// Lowers pointwise primitives to scalar `arith` and `math` ops.
namespace atenc::fusion {

mlir::Value constantOf(mlir::ImplicitLocOpBuilder &builder, double value, DType dtype);

/// Converts like a C++ cast, as eager does. Conversions to and from f16 and bf16 go through f32.
mlir::Value convert(mlir::ImplicitLocOpBuilder &builder, mlir::Value value, DType from, DType to);

/// Approximate cycles of an elementary op on one SIMD vector, where an addition takes 1.
int costOfScalarOp(mlir::Operation *op);

/// `op` on one element of each operand. It never traps, even on a zero divisor.
mlir::Value buildScalarOp(mlir::ImplicitLocOpBuilder &builder, mlir::Operation *op,
                          llvm::ArrayRef<mlir::Value> elements);

/// Two elements combined as `aten.prim_reduce` would: by add, mul, max or min.
mlir::Value buildCombination(mlir::ImplicitLocOpBuilder &builder, llvm::StringRef combiner,
                             DType dtype, mlir::Value lhs, mlir::Value rhs);

} // namespace atenc::fusion
