#pragma once

#include "runtime/devices/hpu/Instructions.h"
#include "runtime/exec/Device.h"
#include "runtime/simulators/hpu/Operand.h"

namespace atenc::runtime::hpu {

/// One core's total iteration count for each loop, indexed by the loop's instruction. An extra last
/// entry stands for the program's top level.
using Turns = std::vector<std::int64_t>;

/// A program with its job's sizes. The index space is split in row-major order into equal
/// contiguous ranges, one per core.
class VectorJob {
public:
  VectorJob(const VectorProgram &program, std::vector<std::int64_t> sizes, std::int64_t cores);

  const VectorProgram &program() const { return program_; }
  std::int64_t sizeNamedBy(const Instruction &instruction) const {
    return sizes_[instruction.immediate];
  }

  /// Runs the program, and appends to `turns` the iteration counts of each core that has work. A
  /// failure is that of the earliest point of the index space, with the check's number in the
  /// program.
  std::optional<FailedCheck> execute(const Operands &tensors, std::vector<Turns> &turns) const;

  /// The iteration counts that `execute` would give, computed from the trip counts alone.
  std::vector<Turns> countTurns() const;

private:
  class Interpreter;

  /// An inclusive range of linear indices into the index space, or into its outer dimensions.
  struct Run {
    std::int64_t first = 0, last = 0;
  };

  const VectorProgram &program_;
  std::vector<std::int64_t> sizes_;
  /// For each core that has work, its range projected on the first 1, 2, ... dimensions.
  std::vector<std::vector<Run>> runs_;
};

} // namespace atenc::runtime::hpu
