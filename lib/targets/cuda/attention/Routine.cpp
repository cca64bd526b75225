#include "lib/targets/cuda/attention/Routine.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/Expr.h"
#include "lib/targets/cuda/attention/Attention.h"

#include <cmath>

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::cuda {

int64_t HeadRows::paddedColumns() const {
  // Lines of f32 must be as long as all the banks, or reads would conflict.
  return static_cast<int64_t>(
      llvm::alignTo(columns.offset(), element().isF32() ? 32 : fragmentRows));
}

SharedTile HeadRows::tileOf(int64_t lines) const {
  return {.element = element(),
          .lines = lines,
          .lineBytes = paddedColumns() * Code::bytesOf(element())};
}

static Attention describe(kernel::LibraryCallOp call, ValueRange buffers) {
  auto routine = cast<kernel::AttentionAttr>(call.getRoutine());
  const Shape &extents = routine.getExtents(), &layouts = routine.getLayouts();
  const SymInt &groups = extents[1], &members = extents[2], &features = extents[5],
               &valueFeatures = extents[6];
  int64_t bytes = bytesOf(Expr(call.getResult(0)).dtype());
  for (const SymInt &width : {features, valueFeatures})
    if (!width.isConstant() || width.offset() * bytes > maxAttentionRowBytes)
      aten::unsupported("attention with ", width, " features as a routine of the GPU");
  auto multiplier = kernel::decisionOn<MultiplierAttr>(call);
  if (!multiplier)
    aten::refuse("attention has no multiplier, so --cuda-choose-schedules must run first");

  FloatAttr scale = routine.getScale();
  Attention attention{.queries = extents[3],
                      .keys = extents[4],
                      .isCausal = routine.getCausal(),
                      .scale = static_cast<float>(scale ? scale.getValueAsDouble()
                                                        : 1 / std::sqrt(features.offset())),
                      .multiplier = multiplier.getValue()};
  size_t next = 0;
  auto input = [&](const SymInt &columns, bool isPerKey = false) {
    const SymInt *layout = &layouts[5 * next];
    return HeadRows{buffers[next++], layout[0], layout[1], layout[2],
                    layout[3],       layout[4], columns,   isPerKey};
  };
  auto result = [&](const SymInt &columns, bool isPerKey = false) {
    SymInt group = (isPerKey ? 1 : members) * columns, row = groups * group;
    return HeadRows{buffers[next++], 0,       row * (isPerKey ? attention.keys : attention.queries),
                    group,           columns, row,
                    columns,         isPerKey};
  };
  bool isBackward = call.getNumResults() == 3;
  attention.query = input(features);
  attention.key = input(features, /*isPerKey=*/true);
  attention.value = input(valueFeatures, /*isPerKey=*/true);
  if (call.getNumOperands() == (isBackward ? 7 : 4))
    attention.mask = input(attention.keys);
  if (isBackward) {
    attention.outputGradient = input(valueFeatures);
    attention.logsumexp = input(1);
    attention.rowSums = input(1);
    attention.queryGradient = result(features);
    attention.keyGradient = result(features, /*isPerKey=*/true);
    attention.valueGradient = result(valueFeatures, /*isPerKey=*/true);
  } else {
    attention.output = result(valueFeatures);
    if (call.getNumResults() == 2)
      attention.logsumexp = result(1);
  }
  bool sharesKeys = attention.key.member == 0 && attention.value.member == 0;
  attention.teams = {extents[0], groups, sharesKeys ? 1 : members};
  attention.teamSize = sharesKeys ? members : 1;
  return attention;
}

void scheduleAttention(KernelModule &kernel, kernel::LibraryCallOp call) {
  Attention attention = describe(call, kernel.call().getBody()->getArguments());
  (attention.output ? scheduleForward : scheduleBackward)(kernel, attention);
}

} // namespace atenc::cuda
