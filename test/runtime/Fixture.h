#pragma once

#include "runtime/base/Error.h"
#include "runtime/exec/LoadedProgram.h"

#include <algorithm>
#include <gmock/gmock.h>

namespace atenc::runtime::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Integers = std::vector<std::int64_t>;

/// Enough for a phase to use every thread that it may.
inline constexpr std::int64_t manyCycles = 100'000'000;

/// Builds a program over the kernels of kernels/Kernels.cpp.
struct Builder {
  Builder();

  /// Row-major, unless strides are given.
  BufferId input(const std::string &name, const Shape &shape, DType dtype = DType::F32,
                 const Shape &strides = {});
  BufferId number(const std::string &name, const SymInt &value);
  BufferId constant(const std::vector<float> &values, bool isState = false);
  BufferId arena(const SymInt &bytes);
  BufferId output(const Shape &shape, DType dtype = DType::F32);
  /// Valid until the next step is added.
  Launch &launch(const std::string &kernel, const std::vector<BufferId> &buffers,
                 const SymInt &tasks, const Shape &sizes = {});
  Phase phase(const std::string &kernel, const SymInt &tasks);
  /// Adds an output that holds the values of `sizes`.
  void echo(const Shape &sizes);

  Executable load() const { return LoadedProgram::load(program); }
  Status loadStatus() const {
    return guarded([&] { load(); });
  }
  std::vector<Tensor> run(const std::vector<Tensor> &inputs, const RunOptions &options = {}) const {
    return orThrow(load().run(inputs, options));
  }
  Status runStatus(const std::vector<Tensor> &inputs, const RunOptions &options = {}) const {
    return load().run(inputs, options).status();
  }

  EntryPoint &entry() { return program.entries.front(); }

  Program program;
};

/// `x + y`.
Builder adder(const Shape &shape);
/// `table[index]`, for a table of 4.
Builder gatherer();
/// `x += y`, which returns x.
Builder accumulator(const Shape &shape);

/// 1-d, unless a shape is given.
template <typename T>
Tensor tensorOf(DType dtype, const std::vector<T> &values, const std::optional<Integers> &shape) {
  Tensor tensor = orThrow(Tensor::empty(dtype, shape.value_or(Integers{std::ssize(values)})));
  std::ranges::copy(values, tensor.data<T>());
  return tensor;
}
inline Tensor floats(const std::vector<float> &values, const std::optional<Integers> &shape = {}) {
  return tensorOf(DType::F32, values, shape);
}
inline Tensor integers(const Integers &values) { return tensorOf(DType::I64, values, {}); }
inline Tensor number(std::int64_t n) { return tensorOf(DType::I64, Integers{n}, Integers{}); }
/// 0, 1, 2 and so on.
Tensor iota(const Integers &shape);
Tensor viewOf(const Tensor &base, const Integers &shape, const Integers &strides,
              std::int64_t offset = 0);

template <typename T = float>
std::vector<T> valuesOf(const Tensor &tensor) {
  Tensor dense = orThrow(tensor.contiguous());
  return {dense.data<T>(), dense.data<T>() + dense.numel()};
}

/// Matches a `Status` by its code and a part of its message.
inline auto fails(StatusCode code, const std::string &part) {
  return ::testing::AllOf(::testing::Property(&Status::code, code),
                          ::testing::Property(&Status::message, HasSubstr(part)));
}

/// A test with a folder of its own.
class InFolder : public ::testing::Test {
protected:
  InFolder();
  ~InFolder() override;

  std::string contentOf(const std::string &name) const;
  std::filesystem::path write(const std::string &name, const std::string &content) const;

  std::filesystem::path folder;
};

} // namespace atenc::runtime::testing
