// The vector cores would move a transposed tensor one lane at a time; the DMA engine moves lines.

#include "dialects/kernel/analysis/Access.h"
#include "lib/targets/hpu/emit/Lowering.h"

using namespace mlir;

namespace atenc::hpu {
namespace {

struct StridedPlace {
  SymInt offset;
  Shape strides;
};

/// Empty unless each loop moves the position forwards by a stride of its own.
std::optional<StridedPlace> stridedPlaceOf(Value position, const kernel::Loops &loops) {
  auto index = position.getDefiningOp<kernel::IndexOp>();
  if (!index || !index.getValues().empty())
    return std::nullopt;
  kernel::Access access = kernel::Access::at(position);
  StridedPlace place{access.position};
  for (const kernel::Loop &loop : loops) {
    std::optional<SymInt> stride = access.uniformStrideOf(loop, loops);
    if (!stride || stride->range().min < 0)
      return std::nullopt;
    place.strides.push_back(*stride);
    place.offset = place.offset.substitute(loop.name, 0);
  }
  return place;
}

} // namespace

bool lowerTranspose(KernelSite &site, kernel::CallOp call) {
  constexpr int64_t widestElement = 4;
  kernel::Loops loops = call.getDomain();
  auto store = dyn_cast<kernel::StoreOp>(call.getBody()->back());
  auto load = store ? store.getValue().getDefiningOp<kernel::LoadOp>() : nullptr;
  if (!load || load.getPredicate() || store.getPredicate() || call.getOrdered() ||
      load.getBuffer() == store.getBuffer() || !kernel::checksOf(call).empty() ||
      loops.size() > maxRank || bytesOfElement(load.getType()) > widestElement)
    return false;
  std::optional<StridedPlace> from = stridedPlaceOf(load.getIndex(), loops),
                              to = stridedPlaceOf(store.getIndex(), loops);
  if (!from || !to)
    return false;

  // Finds the loop along which `place` is contiguous, if it spans at least a quarter of a line.
  Shape sizes = kernel::extentsOf(loops);
  auto lineLoopOf = [&](const StridedPlace &place) -> std::optional<size_t> {
    size_t loop = llvm::find(place.strides, 1) - place.strides.begin();
    bool fills = loop < sizes.size() &&
                 4 * bytesOfElement(load.getType()) * kernel::typicalValue(sizes[loop]) >=
                     site.machine.lineBytes;
    return fills ? std::optional(loop) : std::nullopt;
  };
  if (!lineLoopOf(*from) || !lineLoopOf(*to) || lineLoopOf(*from) == lineLoopOf(*to))
    return false;

  auto view = [&](Value buffer, const StridedPlace &place) -> Value {
    return ViewOp::create(site.builder, site.buffers.at(buffer).first, place.offset, sizes,
                          place.strides);
  };
  Value source = view(load.getBuffer(), *from);
  DmaOp::create(site.builder, source, view(store.getBuffer(), *to));
  return true;
}

} // namespace atenc::hpu
