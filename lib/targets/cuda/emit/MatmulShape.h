#pragma once

#include "lib/targets/cuda/emit/Body.h"
#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// A contraction as a batch of matrix products. Either operand may be the right one, so that the
/// columns run along the result's memory. Each kind of loop is in the order of the domain.
struct MatmulShape {
  explicit MatmulShape(const Body &body);

  kernel::ContractOp contract;
  Access left, right;
  kernel::Loops batch, rows, columns;
  kernel::Loop depth;
};

/// Adds the phases that use cuBLASLt, and returns true, if it can compute the product.
bool scheduleLibraryMatmul(KernelModule &kernel, const Body &body, const MatmulShape &shape);

} // namespace atenc::cuda
