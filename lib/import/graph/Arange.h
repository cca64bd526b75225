#pragma once

#include "lib/import/graph/GraphFrame.h"

namespace atenc::importer {

/// Builds an `arange` whose length is not integer arithmetic: one with a float known only at run
/// time, or with both a symbolic int and a fraction. Null for any other node.
aten::Expr importComputedArange(const Node &node, const GraphFrame &frame,
                                aten::FunctionState &state);

} // namespace atenc::importer
