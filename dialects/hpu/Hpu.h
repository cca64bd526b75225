#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::hpu {

/// The maximum rank of a view or an index space, and the maximum number of views per TPC program.
inline constexpr std::size_t maxRank = 5, maxTensors = 16;
/// What every allocation's address is a multiple of.
inline constexpr std::int64_t alignment = 128;

/// Each engine is named after the op that runs on it: `dma`, `mme` or `tpc`.
bool isEngine(mlir::Attribute name);
bool isJob(mlir::Operation *op);
inline llvm::StringRef engineOf(mlir::Operation *job) { return job->getName().stripDialect(); }

/// The size of an element in memory.
inline std::int64_t bytesOfElement(mlir::Type type) {
  return (type.getIntOrFloatBitWidth() + 7) / 8;
}

} // namespace atenc::hpu

#include "dialects/hpu/Dialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hpu/Types.h.inc"
#define GET_OP_CLASSES
#include "dialects/hpu/Ops.h.inc"

namespace atenc::hpu {

/// The `hpu.view` that defines a job's operand.
inline ViewOp viewOf(mlir::Value tensor) { return tensor.getDefiningOp<ViewOp>(); }

} // namespace atenc::hpu
