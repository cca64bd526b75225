#pragma once

#include "passes/functionalize/Layout.h"

namespace atenc::aten {

/// The order in which eager lays out a result, given the layouts of the op's operands. Empty if no
/// rule applies, or if `layoutOf` gives null for a tensor.
std::optional<Dims> inferOrder(mlir::OpResult result,
                               llvm::function_ref<const Layout *(mlir::Value)> layoutOf);

} // namespace atenc::aten
