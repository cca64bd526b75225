#pragma once

#include "atenc/Compiler.h"
#include "runtime/base/Error.h"
#include "runtime/exec/LoadedProgram.h"
#include "runtime/formats/Safetensors.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>

namespace atenc {

template <typename T>
Tensor tensorOf(DType dtype, std::vector<std::int64_t> shape, const std::vector<T> &values) {
  Tensor tensor = orThrow(Tensor::empty(dtype, std::move(shape)));
  for (std::int64_t i = 0; i < tensor.numel(); ++i)
    tensor.data<T>()[i] = values[i % values.size()];
  return tensor;
}

/// `values`, repeated until they fill the shape.
inline Tensor floats(std::vector<std::int64_t> shape, const std::vector<float> &values) {
  return tensorOf(DType::F32, std::move(shape), values);
}

inline std::vector<float> valuesOf(const Tensor &tensor) {
  Tensor dense = orThrow(tensor.contiguous());
  return {dense.data<float>(), dense.data<float>() + dense.numel()};
}

inline std::vector<float> firstOutput(const Executable &executable,
                                      const std::vector<Tensor> &inputs) {
  return valuesOf(orThrow(executable.run(inputs)).at(0));
}

inline const runtime::Program &programOf(const Executable &executable) {
  return runtime::LoadedProgram::of(executable).program();
}

inline std::vector<runtime::Launch> launchesOf(const Executable &executable) {
  std::vector<runtime::Launch> launches;
  for (const runtime::Step &step : programOf(executable).entries[0].steps)
    if (const auto *launch = std::get_if<runtime::Launch>(&step))
      launches.push_back(*launch);
  return launches;
}

/// Compiles text in a folder of its own.
class CompilerTest : public testing::Test {
protected:
  CompilerTest() {
    std::string pattern = testing::TempDir() + "atenc-compiler-XXXXXX";
    if (!mkdtemp(pattern.data()))
      throw std::runtime_error("cannot make " + pattern);
    folder = pattern;
  }
  ~CompilerTest() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  Executable compiled(std::string_view text, const runtime::NamedTensors &weights = {}) const {
    std::ofstream(folder / "m.mlir") << text;
    runtime::writeSafetensors(folder / "m.safetensors", weights);
    return orThrow(compile(orThrow(Model::load(folder / "m.mlir"))));
  }

  std::filesystem::path folder;
};

} // namespace atenc
