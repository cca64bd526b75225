#pragma once

#include "dialects/aten/ThrowingPass.h"
#include "dialects/cpu/Cpu.h"
#include "lib/targets/cpu/arch/Processor.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace atenc::cpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lib/targets/cpu/Passes.h.inc"

} // namespace atenc::cpu
