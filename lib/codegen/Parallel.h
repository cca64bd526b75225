#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/LogicalResult.h"

#include <cstddef>

namespace mlir {
class MLIRContext;
}

/// Multithreading for a compile. LLVM's thread pool would abort if it could not start a thread, and
/// would block the calling thread, the only interruptible one, until all the work is done.
namespace atenc::codegen {

/// Makes `context`, in which multithreading is disabled, safe to use from `forEachInParallel`.
/// MLIR's own parallel loops then run on the thread that calls them.
void allowThreads(mlir::MLIRContext &context);

/// Calls `body` for each index below `count`, with a `checkpoint` before each. If `context` allows
/// threads, helper threads join the caller, as many as CPUs and memory permit, and end with the
/// loop. An `Error` stops the loop; the one with the lowest index is rethrown.
void forEachInParallel(mlir::MLIRContext &context, std::size_t count,
                       llvm::function_ref<void(std::size_t)> body);

/// `forEachInParallel` for a code generation step, which can fail only through a bug in atenc. On
/// failure it throws an `Error` with the diagnostics that were emitted.
void generateInParallel(mlir::MLIRContext &context, std::size_t count,
                        llvm::function_ref<llvm::LogicalResult(std::size_t)> step);

} // namespace atenc::codegen
