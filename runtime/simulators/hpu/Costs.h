#pragma once

#include "runtime/devices/hpu/Machine.h"
#include "runtime/simulators/hpu/VectorCores.h"

/// What each job asks of the machine.
namespace atenc::runtime::hpu {

struct Cost {
  /// From the moment that the job may start until its data flows.
  double startSeconds = 0;
  /// From then on, if memory were no limit.
  double engineSeconds = 0;
  double hbmBytes = 0, sramBytes = 0;

  /// After the start, if no other job wants the memories.
  double secondsAlone(const Machine &machine) const;
};

Cost costOfCopy(const Machine &machine, const Operands &tensors);
/// With the arrays in the shape that is fastest for it.
Cost costOfProduct(const Machine &machine, const Operands &tensors);
Cost costOfProgram(const Machine &machine, const Operands &tensors, const VectorJob &job,
                   const std::vector<Turns> &turnsOfEachCore);

} // namespace atenc::runtime::hpu
