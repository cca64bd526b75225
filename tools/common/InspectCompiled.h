#pragma once

#include "runtime/program/Program.h"

namespace atenc::tools {

/// A report on a compiled program: its target, its signature, its memory and its kernels.
std::string inspectCompiled(const runtime::Program &program);

} // namespace atenc::tools
