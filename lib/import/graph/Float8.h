#pragma once

#include "lib/import/graph/GraphFrame.h"

/// atenc has no dtype for float8. Such a weight is imported as the u8 of its bits, which ops may
/// only rearrange, and convert to another dtype.
namespace atenc::importer {

/// The name of the tensor's dtype if that is a float8; else empty.
std::string float8Of(const Item &item, const Graph &graph);

/// The name of a float8 dtype that the node uses in any other way; else empty.
std::string misusedFloat8Of(const Node &node, const Graph &graph);

/// Null unless the node converts a float8 tensor.
aten::Expr importFloat8Conversion(const Node &node, const GraphFrame &frame);

} // namespace atenc::importer
