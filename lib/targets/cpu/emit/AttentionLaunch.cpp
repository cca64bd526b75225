#include "lib/targets/cpu/emit/AttentionLaunch.h"

#include "dialects/aten/Expr.h"
#include "runtime/program/Library.h"

#include <bit>

namespace atenc::cpu {

runtime::Launch attentionLaunch(kernel::AttentionOp attention, std::size_t entry) {
  using Sizes = runtime::library::AttentionSizes;
  Shape extents = attention.getExtents();
  SymInt heads = extents[0] * extents[1] * extents[2];
  const SymInt &queries = extents[3], &keys = extents[4];
  // A block reads all the keys and values, so it should be as large as leaves tasks to share out.
  SymInt queryBlock = 64 * min(max(floorDiv(heads * queries, 2048), 1), 4);

  auto dtypeOf = [](mlir::Value tensor) {
    return tensor ? static_cast<std::int64_t>(aten::Expr(tensor).dtype()) : -1;
  };
  std::optional<llvm::APFloat> scale = attention.getScale();
  Shape sizes = extents;
  sizes.insert(sizes.end(),
               {queryBlock, dtypeOf(attention.getQuery()), dtypeOf(attention.getMask()),
                attention.getCausal() ? 1 : 0,
                scale ? std::bit_cast<std::uint32_t>(static_cast<float>(scale->convertToDouble()))
                      : std::int64_t{-1}});
  llvm::append_range(sizes, attention.getLayouts());
  sizes.resize(sizeof(Sizes) / sizeof(std::int64_t));

  SymInt pitches = 0;
  for (const SymInt &width : {extents[5], extents[6]})
    pitches += ceilDiv(width, Sizes::pitchOf(1)) * Sizes::pitchOf(1);
  SymInt floats = (queryBlock + Sizes::keyBlock) * pitches + 2 * queryBlock +
                  3 * Sizes::keyBlock * Sizes::widestPanel;
  // Loading the keys and values costs as much as a few queries do.
  SymInt cycles = floorDiv(heads * (queries + 4) * keys * pitches, 8);
  SymInt features = extents[5] + extents[6];
  return {.phases = {{entry, heads * ceilDiv(queries, queryBlock), cycles}},
          .sizes = sizes,
          .threadBytes = floats * bytesOf(DType::F32),
          .flops = 2 * heads * queries * keys * features,
          .bytes = (heads * queries + extents[0] * extents[1] * keys) * features *
                   bytesOf(aten::Expr(attention.getQuery()).dtype())};
}

} // namespace atenc::cpu
