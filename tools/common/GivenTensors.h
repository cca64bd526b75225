#pragma once

#include "runtime/core/Safetensors.h"
#include "tools/common/CommandLine.h"

namespace atenc::tools {

/// The tensors that the values of a flag, each `FILE` or `NAME=FILE`, give. Methods throw `Error`.
class GivenTensors {
public:
  explicit GivenTensors(const std::vector<std::string> &words);

  /// Names from `wanted` those that NumPy left without a name: a lone `.npy` that is not named
  /// after one of them, and `arr_0`, `arr_1` and so on.
  runtime::NamedTensors namedAfter(const std::vector<std::string> &wanted) const;

private:
  runtime::NamedTensors tensors_;
  /// There is one tensor, whose name is only that of its file.
  bool isNameless_ = false;
};

} // namespace atenc::tools
