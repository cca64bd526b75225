#pragma once

#include "atenc/Status.h"
#include "lib/import/graph/Survey.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace atenc::importer {

/// Adds to `missing` each op of `function` whose formula is unsupported for its arguments, such as
/// dropout in training. A pass would stop at the first. `function` is left as it is.
void tallyRefusals(mlir::func::FuncOp function, Tally &missing);

/// What an `Unsupported` failure says that atenc lacks.
std::string featureOf(const Status &status);

/// Throws `Unsupported` with a list of all that is missing, if anything is.
void expectNothingMissing(const Tally &missing);

} // namespace atenc::importer
