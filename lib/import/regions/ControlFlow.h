#pragma once

#include "lib/import/graph/Nodes.h"

namespace atenc::importer {

/// These build a higher-order node in the current scope, and return its outputs. The nodes of its
/// nested graphs add their own context to errors.
std::vector<Value> importCond(const Node &node, const GraphFrame &frame, NodeImporter &importer,
                              aten::FunctionState &state);
std::vector<Value> importWhileLoop(const Node &node, const GraphFrame &frame,
                                   NodeImporter &importer, aten::FunctionState &state);

} // namespace atenc::importer
