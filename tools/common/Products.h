#pragma once

#include "runtime/base/Error.h"
#include "runtime/program/Program.h"

namespace atenc::tools {

inline bool multipliesIntegers(const runtime::Launch &launch) {
  return launch.codeBits != 0 && !isFloat(launch.activations);
}

/// Such as " (u8 by i4, in integers)". Empty unless the launch is a product with quantised weights.
inline std::string noteOnProduct(const runtime::Launch &launch) {
  if (launch.codeBits == 0)
    return "";
  return concat(" (", nameOf(launch.activations), " by i", launch.codeBits,
                multipliesIntegers(launch) ? ", in integers)" : ", in floats)");
}

} // namespace atenc::tools
