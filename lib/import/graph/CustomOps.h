#pragma once

#include "lib/import/graph/GraphFrame.h"
#include "lib/import/sizes/Symbols.h"

namespace atenc::importer {

/// Sets `callsHost` on each node whose op is from a library other than PyTorch's own, and is one
/// that atenc lacks. Removes such a node if it takes and gives nothing.
void findCustomOps(Graph &graph);

/// Builds the call of such a node, whose results have the types that export recorded.
std::vector<Value> importCustomOp(const Node &node, const GraphFrame &frame, Symbols &symbols);

} // namespace atenc::importer
