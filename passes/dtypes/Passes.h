#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace atenc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/dtypes/Passes.h.inc"

} // namespace atenc
