#pragma once

#include "runtime/collectives/Collectives.h"

namespace atenc::runtime {

/// Whether `combine` supports this dtype and reduction.
bool isCombinable(Combination combination);

/// Reduces terms of one length, first to last, element by element. Integers wrap around, and max
/// and min keep a NaN. On bool, sum and max are `or`, and product and min are `and`.
void combine(const Sends &terms, Combination combination, std::byte *result);

} // namespace atenc::runtime
