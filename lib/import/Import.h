#pragma once

#include "lib/import/graph/Weights.h"

#include "mlir/IR/BuiltinOps.h"

namespace atenc::importer {

/// Adds the program to `module` as `@main`, verified, and gives the data of its weights. Throws
/// `Error`.
/// `sharesWeights` says that other entries of the same program may write to them.
Weights importProgram(const ExportedProgram &program, const FindWeight &find, mlir::ModuleOp module,
                      bool sharesWeights = false);

/// With the weights of an archive. Without one, they have no data.
Weights importProgram(const ExportedProgram &program, Archive *archive, mlir::ModuleOp module);

} // namespace atenc::importer
