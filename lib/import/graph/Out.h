#pragma once

#include "lib/import/archive/ExportedProgram.h"
#include "lib/import/graph/OpDraft.h"

/// An `out=` overload is its op and then a copy into `out`.
namespace atenc::importer {

/// Makes the op compute in the dtype of `out`, if eager's does.
void adoptDTypeOfOut(OpDraft &op, const aten::Expr &out);

/// Builds the copy, and gives `out`. Refuses a conversion that eager refuses for the node's op.
aten::Expr writeToOut(const Node &node, const aten::Expr &out, const aten::Expr &result);

} // namespace atenc::importer
