#pragma once

#include "lib/compiler/Tooling.h"
#include "runtime/base/Memory.h"
#include "test/compiler/Fixture.h"

#include <cstring>

namespace atenc {

class HpuTest : public CompilerTest {
protected:
  /// `machine` is JSON. Weights need no data.
  Executable forHpu(std::string_view text, std::string_view machine = "{}",
                    const std::vector<std::string> &disabledPasses = {}) const {
    std::ofstream(folder / "m.mlir") << text;
    std::ofstream(folder / "machine.json") << machine;
    return orThrow(compile(orThrow(compiler::loadWithBlankWeights(folder / "m.mlir")),
                           {"hpu-sim", disabledPasses, folder / "machine.json"}));
  }

  /// Of a run on zeros, or on no data at all. A size that may vary is `size`.
  static runtime::Profile profileOf(const Executable &executable, runtime::Profile profile = {},
                                    std::int64_t size = 0) {
    std::vector<Tensor> inputs;
    for (const TensorSpec &spec : executable.inputs()) {
      std::vector<std::int64_t> shape;
      for (std::optional<std::int64_t> fixed : spec.shape)
        shape.push_back(fixed.value_or(size));
      inputs.push_back(orThrow(Tensor::empty(spec.dtype, shape)));
      if (!profile.estimateOnly)
        std::ranges::fill(runtime::memoryOf(inputs.back()), std::byte());
    }
    runtime::LoadedProgram::run(orThrow(executable.session()), 0, {inputs, {}, &profile});
    return profile;
  }
};

} // namespace atenc
