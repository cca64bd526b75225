#pragma once

#include "lib/import/archive/ExportedProgram.h"
#include "lib/import/graph/OpDraft.h"

/// `torch.set_default_dtype`. The dialect's ops always default to f32, so the importer spells out
/// any other default with casts and `dtype` attributes.
namespace atenc::importer {

/// Sets `Node::defaultDType` in the graph and its nested graphs. A `.pt2` does not record the
/// default, but a node with a float result and no float input reveals it, and nearby nodes are
/// assumed to share it. If no node reveals it, it is `fallback`.
void findDefaultDTypes(Graph &graph, DType fallback);

/// Edits an op so that it computes what eager does when the default dtype is `dtype`.
void applyDefaultDType(OpDraft &op, DType dtype);

} // namespace atenc::importer
