#pragma once

#include "runtime/simulators/hpu/Operand.h"

namespace atenc::runtime::hpu {

/// Executes a job of the matrix engine.
void multiply(const Operand &lhs, const Operand &rhs, const Operand &result);

} // namespace atenc::runtime::hpu
