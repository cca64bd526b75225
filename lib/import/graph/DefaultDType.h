#pragma once

#include "lib/import/archive/ExportedProgram.h"
#include "lib/import/graph/OpDraft.h"

/// `torch.set_default_dtype`. The dialect's ops always default to f32, so the importer spells out
/// any other default with casts and `dtype` attributes.
namespace atenc::importer {

/// Sets `Node::defaultDType` in the graph and those inside it. A `.pt2` does not record the
/// default, but a node that makes floats from no float shows it, and the nodes near that one share
/// it. Where no node shows it, it is `fallback`.
void findDefaultDTypes(Graph &graph, DType fallback);

/// Edits an op so that it computes what eager does when the default dtype is `dtype`.
void applyDefaultDType(OpDraft &op, DType dtype);

} // namespace atenc::importer
