#pragma once

#include "runtime/simulators/ptx/GlobalMemory.h"
#include "runtime/simulators/ptx/Kernel.h"

#include <string_view>

namespace atenc::runtime::cuda::emulator {

struct ParsedModule {
  std::vector<Kernel> kernels;
  /// The allocations of its `.global` and `.const` variables, which the owner frees.
  std::vector<std::uint64_t> globals;
};

/// Decodes every kernel, with the functions that it calls inlined. Throws `Error`, which names the
/// line and what is wrong or unknown there.
void parseModule(std::string_view ptx, GlobalMemory &memory, ParsedModule &module);

} // namespace atenc::runtime::cuda::emulator
