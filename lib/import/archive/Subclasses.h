#pragma once

#include "lib/import/archive/ExportedProgram.h"

namespace atenc::importer {

/// Makes a weight of each inner tensor that the graph reads from a weight of a tensor subclass.
/// The key is the attribute's path, such as `head.weight.scale`. Export has already traced the
/// subclass's behaviour into ops on those tensors, so its class does not matter.
void unwrapSubclasses(ExportedProgram &program);

} // namespace atenc::importer
