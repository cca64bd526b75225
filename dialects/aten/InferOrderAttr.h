#pragma once

#include "llvm/ADT/StringRef.h"

namespace atenc::aten::attr {

/// On an op whose results eager lays out otherwise than `aten.dim_order` says. --aten-functionalize
/// infers their layouts, and those of the tensors that are computed from them.
inline constexpr llvm::StringLiteral inferOrder = "aten.infer_order";
/// On an op whose `aten.dim_order` holds for any operands, since it was given a memory format.
inline constexpr llvm::StringLiteral fixedOrder = "aten.fixed_order";

} // namespace atenc::aten::attr
