#pragma once

#include "atenc/Tensor.h"

#include <optional>
#include <string>

namespace atenc::tools {

/// A float may be off by `absolute + relative * |expected|`. An empty field gets a default from the
/// dtype and the magnitude of the expected values, as docs/command-line.md describes.
struct Tolerance {
  std::optional<double> relative, absolute;
};

/// The largest absolute error. Throws `Error` unless the shapes and any integers are equal, and
/// floats are within the tolerance.
double compareOutput(const std::string &name, const Tensor &actual, const Tensor &expected,
                     const Tolerance &tolerance = {});

} // namespace atenc::tools
