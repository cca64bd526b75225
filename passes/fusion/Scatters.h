#pragma once

#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Plans a scatter into a tensor that is in memory already so that `--kernel-write-in-place` can
/// drop the copy of it: the result keeps that tensor's layout, and a small part that is read from
/// the old value is stored before the scatter, instead of being read by a later kernel.
void prepareToWriteInPlace(aten::PrimScatterOp scatter, FusionPlan &plan);

} // namespace atenc::fusion
