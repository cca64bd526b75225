#pragma once

#include "runtime/devices/hpu/Instructions.h"

/// The host's loops behind the vector cores' instructions. Registers hold `Lane`s; see Elements.h.
namespace atenc::runtime::hpu {

/// `result` may alias an operand whose lanes have the same width.
using LaneFunction = void (*)(void *result, const void *a, const void *b, const void *c, int lanes);

/// Null unless the instruction is a function of its register operands alone.
LaneFunction laneFunctionOf(Opcode opcode, DType type, DType operandType);

/// A function that rounds or wraps the lanes of `a` to `type`; null if `type` fills a whole lane.
LaneFunction narrowingOf(DType type);

/// A flat tensor, and each lane's index into it: `positions[lane]`, or else
/// `first + lane * stride`.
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
