#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

/// The routines of `aten.prim_linalg`. Each function gives the one with this entry, or null.
namespace atenc::runtime::cpu {

/// `lu`, `permutation`, `triangular` and `cholesky`.
KernelFunction findTriangularRoutine(std::string_view entry);
/// `ldl` and `ldl_solve`.
KernelFunction findIndefiniteRoutine(std::string_view entry);
/// `qr`, `reflect` and `svd`.
KernelFunction findOrthogonalRoutine(std::string_view entry);
/// `eigh`, `eig` and `exp`.
KernelFunction findSpectralRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
