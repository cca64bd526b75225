#pragma once

#include "dialects/aten/AtenDialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace atenc::compiler {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/compiler/Passes.h.inc"

} // namespace atenc::compiler
