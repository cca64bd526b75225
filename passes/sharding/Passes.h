#pragma once

#include "dialects/dist/Dist.h"

#include "mlir/Pass/Pass.h"

/// These passes leave alone a function that has no mesh.
namespace atenc::dist {

#define GEN_PASS_DECL
#include "passes/sharding/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "passes/sharding/Passes.h.inc"

/// What partitioning appends to the key of a weight, to name this rank's part of it.
inline constexpr llvm::StringLiteral partKeySuffix = " part";

} // namespace atenc::dist
