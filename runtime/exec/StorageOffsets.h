#pragma once

#include "runtime/program/Program.h"

namespace atenc::runtime {

/// For runs on inputs with no storage offset, such as those from C++ or from files. Throws `Error`
/// if the program depends on an input having a storage offset other than 0.
void expectNoStorageOffsets(const EntryPoint &entry);

} // namespace atenc::runtime
