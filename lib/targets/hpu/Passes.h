#pragma once

#include "dialects/hpu/Hpu.h"
#include "runtime/devices/hpu/Machine.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace atenc::hpu {

using runtime::hpu::Machine;

inline constexpr llvm::StringLiteral deviceName = "hpu";
/// Sorting by counting takes the square of a row's length, so the host sorts longer rows.
inline constexpr std::int64_t maxSortLength = 2048;

/// What a launch calls the recipe at `position` among those of the module.
inline std::string entryOfRecipe(std::size_t position) {
  return "recipe" + std::to_string(position);
}

#define GEN_PASS_DECL
#include "lib/targets/hpu/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "lib/targets/hpu/Passes.h.inc"

} // namespace atenc::hpu
