#pragma once

#include "atenc/Status.h"
#include "atenc/Tensor.h"

#include <functional>
#include <span>
#include <string>

namespace atenc {

/// One argument of a custom op, by the name in the op's schema.
struct FunctionArgument {
  std::string_view name;
  /// Row-major, on the host and read-only. A number is a 0-d tensor of bool, i64 or f64, a list of
  /// numbers is a vector, and a string is a vector of its bytes. Each tensor of a list is an
  /// argument of its own. None is left out, and so is an argument that the model left to default.
  Tensor value;
};

/// Computes a custom op. `results` are row-major and have the types that export recorded; it fills
/// their elements. No tensor may be kept after the call. Several threads may call it at once.
using Function = std::function<Status(std::span<const FunctionArgument> arguments,
                                      std::span<const Tensor> results)>;

/// Defines the custom op `name`, such as `mylib::scale`, for the programs that are loaded from now
/// on. An overload is named as in `mylib::scale.vector`.
Status registerFunction(const std::string &name, Function function);

} // namespace atenc
