#pragma once

#include "dialects/kernel/Kernel.h"

/// The parts of lowering a kernel that are the same on every target. Types may be vectors.
namespace atenc::codegen {

/// Computes `expression` in `type`, which is i64 or a vector of it. `valueOf` gives each symbol in
/// that type. A divisor of 0, which only a predicated access can meet, counts as 1.
mlir::Value lowerSymInt(mlir::ImplicitLocOpBuilder &builder, const SymInt &expression,
                        mlir::Type type, llvm::function_ref<mlir::Value(const Atom &)> valueOf);

mlir::Value identityOf(mlir::ImplicitLocOpBuilder &builder, kernel::Combiner combiner,
                       mlir::Type type);
mlir::Value combine(mlir::ImplicitLocOpBuilder &builder, kernel::Combiner combiner, mlir::Value lhs,
                    mlir::Value rhs);

/// The type that holds an element in memory: bools are bytes, and 16-bit floats are their bits.
mlir::Type storageTypeOf(mlir::Type type);
mlir::Value toStorage(mlir::ImplicitLocOpBuilder &builder, mlir::Value value);
mlir::Value fromStorage(mlir::ImplicitLocOpBuilder &builder, mlir::Value stored,
                        mlir::Type elementType);

/// A constant of `type` with `element` in every lane.
mlir::Value splatConstant(mlir::ImplicitLocOpBuilder &builder, mlir::Type type,
                          mlir::TypedAttr element);
mlir::Value integerConstant(mlir::ImplicitLocOpBuilder &builder, mlir::Type type,
                            std::int64_t value);

/// `like`, with another element type.
mlir::Type withElementType(mlir::Type like, mlir::Type element);

} // namespace atenc::codegen
