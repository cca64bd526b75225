#pragma once

#include "lib/import/graph/Nodes.h"

namespace atenc::importer {

/// These build a higher-order node in the current scope, and give its outputs. The nodes of its
/// graphs name themselves in errors.
std::vector<Value> importCond(const Node &node, const GraphFrame &frame, NodeImporter &importer,
                              aten::FunctionState &state);
std::vector<Value> importWhileLoop(const Node &node, const GraphFrame &frame,
                                   NodeImporter &importer, aten::FunctionState &state);

} // namespace atenc::importer
