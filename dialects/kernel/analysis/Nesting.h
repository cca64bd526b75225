#pragma once

#include "dialects/kernel/Kernel.h"

/// A call in the body of another, which computes the elements that it reads and stores none.
namespace atenc::kernel {

/// The store of a call that computes each element of a row-major result on its own; else null.
StoreOp rowMajorStoreOf(CallOp call);

/// Whether `producer` may run as late as `consumer`, its only user.
bool mayNest(CallOp producer, CallOp consumer);

/// Moves `producer` into the body of `consumer`, which takes over its inputs.
void nest(CallOp producer, CallOp consumer);

/// Builds the element of `buffer` at `position`: a load, or the ops of a nested call that has a
/// `rowMajorStoreOf`.
mlir::Value buildElement(mlir::ImplicitLocOpBuilder &builder, mlir::Value buffer,
                         const SymInt &position);

} // namespace atenc::kernel
