#pragma once

#include "atenc/Executable.h"
#include "runtime/program/Profile.h"

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace atenc::runtime {

/// A program whose code is loaded: what stands behind an `Executable`. Methods throw `Error`.
class LoadedProgram {
public:
  /// The one loader, for a fresh compile and for a saved file.
  static Executable load(Program program);
  /// Loads the program that `make` returns. If `ranks` is set, the program must be sharded, and all
  /// ranks call this together and fail together.
  static Executable load(const std::function<Program()> &make, std::shared_ptr<Communicator> ranks);
  static const LoadedProgram &of(const Executable &executable) { return *executable.program_; }

  LoadedProgram(const LoadedProgram &) = delete;
  LoadedProgram &operator=(const LoadedProgram &) = delete;
  ~LoadedProgram();

  const Program &program() const { return program_; }
  const std::vector<TensorSpec> &inputs() const { return inputs_; }
  const std::vector<TensorSpec> &outputs() const { return outputs_; }

  /// Like `Executable::run`. Adds to `profile`, if it is set. If the caller passes an error as
  /// `refusal`, the run fails with it, on all ranks.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions &options = {},
                          Profile *profile = nullptr, const Status &refusal = {}) const;

private:
  struct State;
  explicit LoadedProgram(Program program);

  Program program_;
  std::shared_ptr<Communicator> ranks_;
  std::vector<TensorSpec> inputs_, outputs_;
  std::unique_ptr<State> state_;
};

} // namespace atenc::runtime
