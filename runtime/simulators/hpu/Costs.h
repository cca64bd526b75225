#pragma once

#include "runtime/devices/hpu/Machine.h"
#include "runtime/simulators/hpu/VectorCores.h"

/// A job's modelled time and memory traffic.
namespace atenc::runtime::hpu {

struct Cost {
  /// The start-up latency: from when the job may start until its data flows.
  double startSeconds = 0;
  /// The time after start-up, if memory bandwidth were unlimited.
  double engineSeconds = 0;
  double hbmBytes = 0, sramBytes = 0;

  /// The time after start-up, if no other job competes for memory bandwidth.
  double secondsAlone(const Machine &machine) const;
};

Cost costOfCopy(const Machine &machine, const Operands &tensors);
/// The cost of a matmul, with the matrix engine's arrays in their fastest configuration for it.
Cost costOfProduct(const Machine &machine, const Operands &tensors);
Cost costOfProgram(const Machine &machine, const Operands &tensors, const VectorJob &job,
                   const std::vector<Turns> &turnsOfEachCore);

} // namespace atenc::runtime::hpu
