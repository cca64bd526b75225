#pragma once

#include <string>
#include <vector>

/// The parts of glibc that kernels may call. They are found through the dynamic loader, so no
/// development files are needed.
namespace atenc::cpu {

/// The paths of libmvec, libm and libc, omitting any that is missing.
const std::vector<std::string> &systemLibraryPaths();

/// Whether libmvec defines `symbol`. It gained most of its functions in glibc 2.35.
bool hasVectorFunction(const std::string &symbol);

} // namespace atenc::cpu
