#pragma once

#include "dialects/aten/WeightStore.h"
#include "lib/compiler/Pipeline.h"

namespace atenc::compiler {

/// The program for a module that has been through all of `pipeline`: its code, and
/// for each function an entry with the steps that the host takes. Throws `Error`.
runtime::Program buildProgram(mlir::ModuleOp module, const aten::Weights &weights,
                              const Pipeline &pipeline);

} // namespace atenc::compiler
