#pragma once

#include "dialects/hpu/Hpu.h"
#include "runtime/devices/hpu/Recipe.h"

/// From the `hpu` dialect to what the simulator executes. The functions throw `Error`.
namespace atenc::hpu {

DType dtypeOf(mlir::Type elementType);

/// Appends the symbolic sizes that the program uses to `sizes`.
runtime::hpu::VectorProgram encodeProgram(TpcOp op, Shape &sizes);

/// Adds a synchronised recipe and its programs to `image`. `sizes` are the symbols of its launch.
void encodeRecipe(RecipeOp op, const Shape &sizes, runtime::hpu::Image &image);

} // namespace atenc::hpu
