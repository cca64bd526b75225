#pragma once

#include "lib/codegen/Launches.h"

namespace atenc::cpu {

/// The launch of the runtime's routine for `call`. Throws `Error` if the CPU has none.
codegen::Launch launchOfRoutine(kernel::LibraryCallOp call);

} // namespace atenc::cpu
