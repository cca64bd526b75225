#pragma once

#include "mlir/IR/Operation.h"

#include <string>

/// How a warning names the user's source. Compiled files store warnings, so it names no folder.
namespace atenc::aten {

/// Such as `model.py:12: message`.
std::string afterSource(mlir::Operation *op, const std::string &message);

/// Such as `aten.sort (model.py:12)`, for a list of ops.
std::string nameWithSource(mlir::Operation *op);

} // namespace atenc::aten
