#pragma once

#include "atenc/Executable.h"
#include "runtime/core/Profile.h"

#include <memory>
#include <span>
#include <vector>

namespace atenc::runtime {

/// A program whose code is loaded: what stands behind an `Executable`. Methods throw `Error`.
class LoadedProgram {
public:
  /// The one loader, for a fresh compile and for a saved file.
  static Executable load(Program program);
  static const LoadedProgram &of(const Executable &executable) { return *executable.program_; }

  LoadedProgram(const LoadedProgram &) = delete;
  LoadedProgram &operator=(const LoadedProgram &) = delete;
  ~LoadedProgram();

  const Program &program() const { return program_; }
  const std::vector<TensorSpec> &inputs() const { return inputs_; }
  const std::vector<TensorSpec> &outputs() const { return outputs_; }

  /// As `Executable::run`. It adds to `profile`, if there is one.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions &options = {},
                          Profile *profile = nullptr) const;

private:
  struct State;
  explicit LoadedProgram(Program program);

  Program program_;
  std::vector<TensorSpec> inputs_, outputs_;
  std::unique_ptr<State> state_;
};

} // namespace atenc::runtime
