#pragma once

#include "runtime/base/Files.h"

#include <span>
#include <string>

namespace atenc::cpu {

/// Links the contents of object files into a shared object, without touching the disk. It is bound
/// to the current versions of glibc's functions, and any other undefined symbol throws `Error`.
Blob linkImage(std::span<const std::string> objects);

} // namespace atenc::cpu
