#pragma once

#include "runtime/base/Error.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"

/// How errors travel between exceptions, MLIR's diagnostics and `Status`.
namespace atenc::aten {

/// Ends a rule or a formula because eager would raise. The message reads on from the op's name.
template <typename... Parts>
[[noreturn]] void refuse(const Parts &...parts) {
  fail(StatusCode::InvalidModel, parts...);
}

/// Ends a rule or a formula because atenc lacks a feature, which the parts name.
template <typename... Parts>
[[noreturn]] void unsupported(const Parts &...parts) {
  fail(StatusCode::Unsupported, "unsupported: ", parts...);
}

/// Where an op came from. Either part may be empty.
struct Origin {
  /// The user's op that this op is, or was decomposed from.
  std::string op;
  /// Such as `model.py:12`.
  std::string source;
};
Origin originOf(mlir::Location location);
Origin originOf(mlir::Operation *op);

/// The location for ops that replace `op`: its own, marked with the name of the user's op.
mlir::Location locationOfParts(mlir::Operation *op);

/// Runs `body`. An `Error` becomes a diagnostic that names the origin of `op`.
mlir::LogicalResult reportErrors(mlir::Operation *op, llvm::function_ref<void()> body);
/// Runs `body`. An `Error` becomes a diagnostic with no op or location, and an unchanged message.
mlir::LogicalResult reportErrors(mlir::MLIRContext *context, llvm::function_ref<void()> body);

/// Runs `body`. If it fails, throws an `Error` with the diagnostics that it emitted, each after its
/// source line. No other thread may use `context` meanwhile.
void throwDiagnostics(mlir::MLIRContext *context, llvm::function_ref<mlir::LogicalResult()> body);

/// Types as messages show them, such as `f32[2, s0] on cpu`.
std::string describe(mlir::TypeRange types);

} // namespace atenc::aten
