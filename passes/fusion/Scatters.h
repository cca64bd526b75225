#pragma once

#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Plans a scatter into a tensor that is in memory already so that `--kernel-write-in-place` can
/// drop the copy of it: the result keeps that tensor's layout, and a small part that is read from
/// the old value is stored before the scatter, instead of being read by a later kernel.
void prepareToWriteInPlace(aten::PrimScatterOp scatter, FusionPlan &plan);

/// Whether the scatter's kernel is not `ordered`, and so can hold the scan that gives its
/// positions. Only the CPU has a schedule for that.
bool runsInAnyOrder(aten::PrimScatterOp scatter);

/// If the scatter's mask is a test of one tensor that is in memory anyway, gives the scatter and
/// its scan a copy of that test. The mask then need not be stored for the kernel that counts it.
void recomputeMask(aten::PrimScatterOp scatter);

} // namespace atenc::fusion
