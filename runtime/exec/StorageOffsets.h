#pragma once

#include "runtime/program/Program.h"

namespace atenc::runtime {

/// For a run on tensors that have no storage around them, as those of C++ and of files. Throws
/// `Error` if the program depends on an input having a storage offset other than 0.
void expectNoStorageOffsets(const Program &program);

} // namespace atenc::runtime
