#pragma once

#include "atenc/Tensor.h"
#include "lib/import/ExportedProgram.h"
#include "support/Files.h"

namespace atenc::importer {

/// `Archive::exampleInputs`, from what `torch.save` wrote for `(args, kwargs)`.
std::vector<Tensor> readSampleInputs(const Blob &file, const ExportedProgram &program);

} // namespace atenc::importer
