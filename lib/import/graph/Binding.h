#pragma once

#include "lib/import/graph/GraphFrame.h"
#include "lib/import/regions/Autocast.h"

/// How a node's arguments become an op's operands and attributes, by the op's schema alone.
namespace atenc::importer {

/// Why the node does not match the op's schema, as text to follow its name, such as `with 'out'`.
/// Empty if it matches.
std::string mismatchOf(const Node &exported, const aten::OpSchema &schema);

/// Builds a node that has no mismatch, in the current scope, and gives its results.
llvm::SmallVector<aten::Expr> buildOp(const Node &exported, const aten::OpSchema &schema,
                                      const GraphFrame &frame, const Autocast &autocast);

/// Such as "channels_last" or "preserve", for one of the archive's codes.
std::string memoryFormatOf(Json code);

} // namespace atenc::importer
