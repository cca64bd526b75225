#pragma once

#include "lib/import/graph/Nodes.h"

namespace atenc::importer {

/// `scan` and `associative_scan`, as loops along the first dimension.
std::vector<Value> importScan(const Node &node, const GraphFrame &frame, NodeImporter &importer);

} // namespace atenc::importer
