#pragma once

#include "lib/import/graph/Nodes.h"

namespace atenc::importer {

/// `flex_attention`, as the Python package writes it; PyTorch cannot save one. Gives the output,
/// and the logsumexp and the maximum of each query's scores, to base 2.
std::vector<Value> importFlexAttention(const Node &node, const GraphFrame &frame,
                                       NodeImporter &importer);

} // namespace atenc::importer
