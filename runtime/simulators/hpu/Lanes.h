#pragma once

#include "runtime/devices/hpu/Instructions.h"

/// The host's loops behind the vector cores' instructions. Registers hold `Lane`s; see Elements.h.
namespace atenc::runtime::hpu {

/// The result may be the very register of an operand whose lanes are as wide.
using LaneFunction = void (*)(void *result, const void *a, const void *b, const void *c, int lanes);

/// Null unless the instruction is a function of its register operands alone.
LaneFunction laneFunctionOf(Opcode opcode, DType type, DType operandType);

/// Rounds or wraps the lanes of `a` to `type`; null if they need none.
LaneFunction narrowingOf(DType type);

/// A flat tensor, and the place of each lane in it: from `positions`, or else by a stride.
struct LaneAccess {
  std::byte *data = nullptr;
  std::int64_t extent = 0;
  const std::int64_t *positions = nullptr;
  std::int64_t first = 0, stride = 1;
};

void loadLanes(DType type, const LaneAccess &access, void *result, int lanes);
/// A null `mask` stores every lane.
void storeLanes(DType type, const LaneAccess &access, const void *values, const std::int32_t *mask,
                int lanes);

} // namespace atenc::runtime::hpu
