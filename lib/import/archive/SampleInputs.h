#pragma once

#include "atenc/Tensor.h"
#include "lib/import/archive/ExportedProgram.h"
#include "runtime/base/Files.h"

namespace atenc::importer {

/// `Archive::exampleInputs`, from what `torch.save` wrote for `(args, kwargs)`.
std::vector<Tensor> readSampleInputs(const Blob &file, const ExportedProgram &program);

} // namespace atenc::importer
