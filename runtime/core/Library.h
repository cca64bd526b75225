#pragma once

#include "atenc/DType.h"

#include <string>

/// The routines that a device's runtime provides. A launch calls one as it would a kernel, through
/// an entry with its name.
namespace atenc::runtime::library {

/// Orders rows as `aten.prim_sort` does. A task is a row; the buffers are the elements and the
/// positions, both row-major; the sizes are the row's length, the count, and 1 for descending.
inline std::string sortEntry(DType dtype) { return "library.sort." + std::string(nameOf(dtype)); }

/// The scratch that a thread needs for each element of a row that it sorts.
inline constexpr std::int64_t sortBytesPerElement = 16;

} // namespace atenc::runtime::library
