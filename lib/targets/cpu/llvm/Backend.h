#pragma once

#include "lib/targets/cpu/arch/Processor.h"
#include "runtime/base/Files.h"

#include "mlir/IR/BuiltinOps.h"

#include <span>
#include <string>

/// From upstream dialects to machine code. A module holds `func`, `scf`, `arith`, `math`, `vector`
/// and `llvm` ops, on scalars and 1-d vectors of any length, and is consumed. Arithmetic on f16 and
/// bf16 is done in f32 and rounded once, as in eager. Failures throw `Error`.
namespace atenc::cpu {

/// Loads the dialects that such a module, and its lowering, need.
void loadBackendDialects(mlir::MLIRContext &context);

/// Compiles the modules in parallel and links them into one ELF shared object, which exports their
/// public functions and needs only the C library. The same modules give the same bytes, whether or
/// not the default `ObjectCache` has them.
Blob compileToImage(std::span<const mlir::ModuleOp> modules, const Processor &processor);

std::string compileToLlvmText(mlir::ModuleOp module, const Processor &processor);
std::string compileToAssembly(mlir::ModuleOp module, const Processor &processor);

} // namespace atenc::cpu
