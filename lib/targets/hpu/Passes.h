#pragma once

#include "dialects/hpu/Hpu.h"
#include "runtime/devices/hpu/Machine.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace atenc::hpu {

using runtime::hpu::Machine;

inline constexpr llvm::StringLiteral deviceName = "hpu";
/// Sorting by counting is quadratic in the row length, so the host sorts longer rows.
inline constexpr std::int64_t maxSortLength = 2048;

/// The entry name by which a launch refers to the module's recipe at `position`.
inline std::string entryOfRecipe(std::size_t position) {
  return "recipe" + std::to_string(position);
}

#define GEN_PASS_DECL
#include "lib/targets/hpu/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "lib/targets/hpu/Passes.h.inc"

} // namespace atenc::hpu
