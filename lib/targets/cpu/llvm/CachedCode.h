#pragma once

#include "lib/targets/cpu/arch/CodeGenerator.h"
#include "lib/targets/cpu/llvm/ObjectCache.h"

namespace atenc::cpu {

/// As `CodeGenerator::compile` to an object, unless `cache` has it already. The bytes are the same
/// either way. Modules that differ only in the names of their public functions share an entry.
std::optional<std::string> compileThrough(const ObjectCache &cache, CodeGenerator &generator,
                                          mlir::ModuleOp module);

} // namespace atenc::cpu
