#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/LogicalResult.h"

#include <cstddef>

namespace mlir {
class MLIRContext;
}

/// The threads of a compile. LLVM's own pool would abort if it could not start one, and would leave
/// the calling thread, which alone can be interrupted, asleep until all the work is done.
namespace atenc::codegen {

/// Makes `context`, in which multithreading is disabled, safe to use from `forEachInParallel`.
/// MLIR's own parallel loops then run on the thread that calls them.
void allowThreads(mlir::MLIRContext &context);

/// Calls `body` for each index below `count`, with a `checkpoint` before each. If `context` allows
/// threads, as many help the caller as there are CPUs and memory for; they end with the loop.
/// An `Error` stops the loop, and that of the lowest index is thrown.
void forEachInParallel(mlir::MLIRContext &context, std::size_t count,
                       llvm::function_ref<void(std::size_t)> body);

/// The same for a step of code generation, which fails only by a bug in atenc. The `Error` then has
/// the diagnostics that it emitted.
void generateInParallel(mlir::MLIRContext &context, std::size_t count,
                        llvm::function_ref<llvm::LogicalResult(std::size_t)> step);

} // namespace atenc::codegen
