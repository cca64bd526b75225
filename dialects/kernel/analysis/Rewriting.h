#pragma once

#include "dialects/kernel/Kernel.h"

#include "llvm/ADT/StringMap.h"

/// Steps that passes share when they rewrite calls.
namespace atenc::kernel {

/// Expressions that take the place of loop indices, by the loops' names.
using Point = llvm::StringMap<SymInt>;

/// The indices of iteration `position` of `loops`.
Point pointIn(const Loops &loops, const SymInt &position);
SymInt at(const SymInt &expression, const Point &point);
/// Replaces the indices in and under `op`.
void moveTo(mlir::Operation *op, const Point &point);

/// The tensor that a call's `buffer` stands for. Null for the result, and for a nested call.
mlir::Value inputBehind(mlir::Value buffer);
/// Makes a dense tensor an input of `call`, and returns its buffer.
mlir::Value addInput(CallOp call, mlir::Value tensor);

} // namespace atenc::kernel
