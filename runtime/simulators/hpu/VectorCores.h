#pragma once

#include "runtime/devices/hpu/Instructions.h"
#include "runtime/exec/Device.h"
#include "runtime/simulators/hpu/Operand.h"

namespace atenc::runtime::hpu {

/// How often one core began the body of the loop at each position of a program. It has one more
/// entry, for the program itself.
using Turns = std::vector<std::int64_t>;

/// A program with its job's sizes. The cores get equal runs of the index space, in row-major order.
class VectorJob {
public:
  VectorJob(const VectorProgram &program, std::vector<std::int64_t> sizes, std::int64_t cores);

  const VectorProgram &program() const { return program_; }
  std::int64_t sizeNamedBy(const Instruction &instruction) const {
    return sizes_[instruction.immediate];
  }

  /// Executes it, and adds the turns of each core that has work to `turns`. The failure is that of
  /// the earliest member, and has the check's number in the program.
  std::optional<FailedCheck> execute(const Operands &tensors, std::vector<Turns> &turns) const;

  /// The turns that `execute` would give, from the loops' counts alone.
  std::vector<Turns> countTurns() const;

private:
  class Interpreter;

  /// The members from `first` to `last`, or the places that they pass in the outer dimensions.
  struct Run {
    std::int64_t first = 0, last = 0;
  };

  const VectorProgram &program_;
  std::vector<std::int64_t> sizes_;
  /// For each core that has work, its run in the first 1, 2, ... dimensions of the index space.
  std::vector<std::vector<Run>> runs_;
};

} // namespace atenc::runtime::hpu
