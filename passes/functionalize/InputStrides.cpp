#include "passes/functionalize/InputStrides.h"

#include "dialects/aten/rules/Common.h"
#include "passes/functionalize/Layout.h"

using namespace mlir;

namespace atenc::aten {

/// Whether `shape` has every symbol of `stride`. The runtime binds any other from the strides.
static bool followsFromShape(const SymInt &stride, const Shape &shape) {
  return llvm::all_of(stride.symbols(), [&](const SymInt &symbol) {
    return llvm::any_of(shape, [&](const SymInt &size) { return size.dependsOn(symbol.str()); });
  });
}

void generalizeOverlappingStrides(func::FuncOp function) {
  int64_t symbols = 0;
  for (BlockArgument input : function.getArguments()) {
    unsigned position = input.getArgNumber();
    if (!function.getArgAttr(position, attr::strides) ||
        function.getArgAttr(position, attr::exactStrides))
      continue;
    Layout layout{Expr(input).shape(), argumentStrides(function, position)};
    Dims order = strideOrder(layout);
    SymInt reach = 0;
    for (int64_t dim : llvm::reverse(order)) {
      SymInt &stride = layout.strides[dim];
      if (le(layout.shape[dim], 1).isTrue() || !followsFromShape(stride, layout.shape))
        continue;
      if (exampleValue(stride) <= exampleValue(reach))
        stride = SymInt::symbol(concat("stride", symbols++), {0, Range::infinity});
      else
        reach += (layout.shape[dim] - 1) * stride;
    }
    function.setArgAttr(position, attr::strides, encode(function.getContext(), layout.strides));
  }
}

} // namespace atenc::aten
