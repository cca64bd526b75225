#include "lib/targets/cpu/transforms/Panels.h"

#include "lib/codegen/Parallel.h"
#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Pages.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace atenc::cpu {
namespace {

template <typename Element>
void packPanel(const Element *source, Element *panel, const PanelLayout &layout, int64_t columns) {
  int64_t group = layout.group, pitch = layout.pitch, columnStride = layout.columnStride;
  std::vector<int64_t> places;
  for (int64_t column = 0; column < columns; ++column)
    places.push_back(layout.positionOf(0, 0, column).offset());
  if (columns < pitch)
    std::fill_n(panel, layout.depth * pitch, Element());
  for (int64_t k = 0; k < layout.depth; k += group, panel += group * pitch)
    for (int64_t step = 0; step < group; ++step, source += layout.depthStride)
      for (int64_t column = 0; column < columns; ++column)
        panel[places[column] + step] = source[column * columnStride];
}

void packNibbles(const int8_t *source, uint8_t *panel, const PanelLayout &layout, int64_t columns) {
  int64_t group = layout.group, stride = layout.depthStride;
  std::fill_n(panel, layout.depth / 2 * layout.pitch, 0);
  for (int64_t k = 0; k < layout.depth; k += 2 * group, panel += group * layout.pitch)
    for (int64_t column = 0; column < columns; ++column)
      for (int64_t step = 0; step < group; ++step) {
        const int8_t *low = source + ((k + step) * stride) + (column * layout.columnStride);
        panel[(column * group) + step] =
            (*low + nibbleBias) | ((low[group * stride] + nibbleBias) << 4);
      }
}

} // namespace

std::vector<int64_t> PanelLayout::packedShape() const {
  return {std::ssize(starts), llvm::divideCeilSigned(columns, pitch),
          hasNibbles ? depth / 2 : depth, pitch};
}

SymInt PanelLayout::positionOf(const SymInt &matrix, const SymInt &step,
                               const SymInt &column) const {
  SymInt place = mod(column, pitch);
  if (isWoven)
    place = 2 * mod(place, pitch / 2) + floorDiv(place, pitch / 2);
  SymInt panel = matrix * llvm::divideCeilSigned(columns, pitch) + floorDiv(column, pitch);
  int64_t perByte = hasNibbles ? 2 : 1;
  return (panel * (depth / perByte) + floorDiv(step, group * perByte) * group) * pitch +
         place * group + mod(step, group);
}

std::string PanelLayout::keyFor(const std::string &key) const {
  return concat(key, " packed ",
                group == 1   ? ""
                : group == 2 ? "in pairs "
                             : "in quads ",
                hasNibbles ? "as nibbles " : "", Shape{depth, columns, depthStride, columnStride},
                " from ", Shape(starts.begin(), starts.end()));
}

Tensor PanelPacker::allocate(DType dtype, const std::vector<int64_t> &shape) {
  int64_t bytes = runtime::aligned(llvm::product_of(shape) * bytesOf(dtype));
  if (!block_ || bytes > std::ssize(free_)) {
    // Pages that are never touched cost nothing.
    int64_t size = std::max<int64_t>(bytes, 64 << 20);
    block_ = runtime::allocateOnHugePages(size);
    free_ = {static_cast<std::byte *>(block_.get()), static_cast<size_t>(size)};
  }
  std::byte *data = std::exchange(free_, free_.subspan(bytes)).data();
  return orThrow(Tensor::view(data, dtype, shape, {}, block_));
}

Tensor PanelPacker::pack(const Tensor &weight, const PanelLayout &layout, bool consumes) {
  consumes &= weight.owner().use_count() == 1 && layout.starts == std::vector<int64_t>{0} &&
              layout.depthStride == 1 && layout.columnStride == layout.depth;
  Tensor packed = allocate(weight.dtype(), layout.packedShape());
  int64_t panels = packed.shape()[1], tasks = std::ssize(layout.starts) * panels;
  int64_t width = bytesOf(weight.dtype()), panelBytes = layout.depth * layout.pitch * width;
  auto packAs = [&]<typename Element>(int64_t task, Element) {
    int64_t first = task % panels * layout.pitch;
    int64_t from = layout.starts[task / panels] + (first * layout.columnStride);
    int64_t to = task * packed.shape()[2] * layout.pitch;
    int64_t columns = std::min(layout.pitch, layout.columns - first);
    if (layout.hasNibbles)
      packNibbles(weight.data<int8_t>() + from, packed.data<uint8_t>() + to, layout, columns);
    else
      packPanel(weight.data<Element>() + from, packed.data<Element>() + to, layout, columns);
  };
  // An embedding can be a fifth of a model, and would otherwise be in memory twice.
  constexpr int64_t bytesPerRound = 8 << 20;
  int64_t round = consumes ? (bytesPerRound / std::max<int64_t>(panelBytes, 1)) + 1 : tasks;
  for (int64_t done = 0; done < tasks; done += round) {
    if (consumes)
      runtime::discardPages({weight.data<std::byte>(), static_cast<size_t>(done * panelBytes)},
                            weight.owner());
    codegen::forEachInParallel(*context_, std::min(round, tasks - done), [&](size_t next) {
      int64_t task = done + static_cast<int64_t>(next);
      width == 8   ? packAs(task, int64_t())
      : width == 4 ? packAs(task, int32_t())
      : width == 2 ? packAs(task, int16_t())
                   : packAs(task, int8_t());
    });
  }
  return packed;
}

} // namespace atenc::cpu
