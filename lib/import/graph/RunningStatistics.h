#pragma once

#include "lib/import/graph/OpDraft.h"

namespace atenc::importer {

/// In training, `batch_norm` and its kin write to their running statistics, though their schemas do
/// not say so. This builds those writes, and takes the statistics out of `op`.
void updateRunningStatistics(OpDraft &op);

} // namespace atenc::importer
