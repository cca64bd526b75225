#pragma once

#include "lib/targets/cpu/llvm/Machine.h"

#include "mlir/IR/BuiltinOps.h"

/// The steps from upstream dialects to the `llvm` dialect, in the order in which they run. They are
/// functions, since running a pass manager changes the context that the threads share.
namespace atenc::cpu {

/// Leaves no arithmetic on f16 and bf16: their values become i16, and their ops work in f32.
void lowerHalves(mlir::ModuleOp module, const Machine &machine);

/// Replaces the math ops that are not instructions with inline formulas or library calls.
void lowerMath(mlir::ModuleOp module, const Machine &machine);

/// Replaces the ops that LLVM would leave undefined for some inputs, or would make slow.
void lowerArithmetic(mlir::ModuleOp module);

/// Emits a diagnostic on failure.
mlir::LogicalResult convertToLlvmDialect(mlir::ModuleOp module);

} // namespace atenc::cpu
