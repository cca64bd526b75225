#pragma once

#include "lib/targets/cpu/arch/Processor.h"
#include "lib/targets/cpu/llvm/Lanes.h"

namespace atenc::cpu {

/// Applies a function of the C library, given by its name for doubles, to operands of one type
/// with f32 or f64 lanes. Vectors go to libmvec if it has the function, and lane by lane if not.
Lanes callLibrary(llvm::StringRef function, llvm::ArrayRef<Lanes> operands,
                  const Processor &processor);

} // namespace atenc::cpu
