#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc {

/// The inputs on which it depends where `scatter` writes.
llvm::SmallVector<mlir::Value> inputsThatSteer(kernel::CallOp scatter);

/// Inserts before `scatter` a call that saves the elements that it will overwrite, and a
/// `kernel.on_failure` that writes them back.
void addUndo(kernel::CallOp scatter);

} // namespace atenc
