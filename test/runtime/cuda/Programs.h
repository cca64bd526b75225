#pragma once

#include "runtime/simulators/ptx/EmulatedGpu.h"
#include "runtime/simulators/ptx/Emulator.h"
#include "test/runtime/Fixture.h"

namespace atenc::runtime::cuda::testing {

using namespace runtime::testing;
using Floats = std::vector<float>;

/// Builds a program for the emulator, with all inputs and outputs on the device unless `onDevice`
/// is cleared. Its kernels take two f32 sources, a result and a count.
struct GpuBuilder : Builder {
  /// result = a + b
  void add(BufferId a, BufferId b, BufferId result, const SymInt &count);
  /// result = a + the host's scalar b
  void addScalar(BufferId a, BufferId b, BufferId result, const SymInt &count);
  /// result = a / b, which fails its check where b is negative.
  void divide(BufferId a, BufferId b, BufferId result, const SymInt &count, const std::string &op);
  /// `gemm`, and otherwise a kernel that writes nothing.
  void multiply(const Gemm &gemm, const std::vector<BufferId> &buffers, const Shape &sizes);
  Launch &launchKernel(const std::string &kernel, Entry entry, const std::vector<BufferId> &buffers,
                       const SymInt &count);

  Program finish(const std::string &target = "cuda-emu") const;
  Executable load() const { return LoadedProgram::load(finish()); }

  Image image;
  std::vector<std::size_t> hostInputs;
};

/// x + 5 y, in five launches.
GpuBuilder fiveAdds(const SymInt &count);

/// A copy of all of `tensor`'s memory in the emulator's, so many bytes past an aligned address.
Tensor toGpu(const Tensor &tensor, std::int64_t offset = 0);
/// After all work on `stream`.
Floats fromGpu(const Tensor &tensor, Stream stream = nullptr);

/// What has happened in the emulator since this was made.
struct Since {
  std::int64_t operator()(std::int64_t emulator::Counters::*counter) const {
    return emulator::counters().*counter - start.*counter;
  }
  emulator::Counters start = emulator::counters();
};

/// Sets an environment variable while it lives.
struct Setting {
  Setting(const char *name, const char *value) : name(name) { setenv(name, value, 1); }
  ~Setting() { unsetenv(name); }
  const char *name;
};

} // namespace atenc::runtime::cuda::testing
