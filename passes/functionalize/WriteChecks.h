#pragma once

#include "passes/functionalize/Aliases.h"

/// Checks for mutations that a program may not make. Each function throws `Error` on a violation.
namespace atenc::aten {

/// Refuses writes that eager refuses, and those whose outcome depends on the order of elements.
void expectWritable(mlir::Operation *op, const Alias &target);
void expectOwnedByRegion(mlir::Operation *write, const Storage &storage);
/// `unsqueeze_` and its kin cannot change the shape of the caller's tensor, or of a weight.
void expectOwnersKeepTheirShapes(mlir::Operation *op);

} // namespace atenc::aten
