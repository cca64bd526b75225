#pragma once

#include <string_view>

namespace atenc::runtime::cpu {

/// Whether `feature`, by LLVM's name, is one that kernels can come to use and that this processor
/// or its operating system lacks. False for the rest, such as `rdseed` or `xsave`.
bool hostLacks(std::string_view feature);

} // namespace atenc::runtime::cpu
