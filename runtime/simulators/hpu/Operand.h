#pragma once

#include "atenc/DType.h"

#include <vector>

namespace atenc::runtime::hpu {

/// A `Descriptor` evaluated for an issued job. It is in bounds, and no size is negative.
struct Operand {
  bool inSram = false;
  /// The address range in SRAM or HBM, from the first element to the end of the last.
  std::uint64_t begin = 0, end = 0;
  /// Where the simulator keeps the first element; null in a run that only estimates.
  std::byte *data = nullptr;
  DType dtype = DType::F32;
  std::vector<std::int64_t> sizes, strides;

  bool isEmpty() const { return begin == end; }
  /// The number of elements of a flat tensor.
  std::int64_t extent() const { return static_cast<std::int64_t>(end - begin) / bytesOf(dtype); }
};

using Operands = std::vector<Operand>;

} // namespace atenc::runtime::hpu
