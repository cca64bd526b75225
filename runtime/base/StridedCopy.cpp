#include "runtime/base/StridedCopy.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace atenc::runtime {
namespace {

/// One loop of a copy; the steps count bytes.
struct Loop {
  std::int64_t count, fromStep, toStep;
};

/// The copy's loop nest, outermost first: sorted by destination stride, contiguous loops merged.
std::vector<Loop> loopsOf(const Tensor &from, const Tensor &to) {
  std::int64_t width = bytesOf(to.dtype());
  std::vector<Loop> loops;
  for (std::size_t dim = 0; dim < to.shape().size(); ++dim)
    if (to.shape()[dim] != 1)
      loops.push_back({to.shape()[dim], from.strides()[dim] * width, to.strides()[dim] * width});
  std::ranges::sort(loops, std::greater(), &Loop::toStep);

  std::vector<Loop> merged;
  for (const Loop &loop : loops) {
    if (!merged.empty() && merged.back().fromStep == loop.count * loop.fromStep &&
        merged.back().toStep == loop.count * loop.toStep)
      merged.back() = {merged.back().count * loop.count, loop.fromStep, loop.toStep};
    else
      merged.push_back(loop);
  }
  if (merged.empty())
    merged.push_back({1, width, width});
  return merged;
}

template <std::int64_t Width>
void copyLoops(std::span<const Loop> loops, const std::byte *from, std::byte *to) {
  auto [count, fromStep, toStep] = loops.front();
  if (loops.size() > 1)
    for (std::int64_t i = 0; i < count; ++i)
      copyLoops<Width>(loops.subspan(1), from + i * fromStep, to + i * toStep);
  else if (fromStep == Width && toStep == Width)
    std::memcpy(to, from, count * Width);
  else
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * toStep, from + i * fromStep, Width);
}

} // namespace

void copyStrided(const Tensor &from, const Tensor &to) {
  assert(from.dtype() == to.dtype() && from.shape() == to.shape());
  if (to.numel() == 0)
    return;
  std::int64_t width = bytesOf(to.dtype());
  auto *copy = width == 1   ? copyLoops<1>
               : width == 2 ? copyLoops<2>
               : width == 4 ? copyLoops<4>
               : width == 8 ? copyLoops<8>
                            : copyLoops<16>;
  copy(loopsOf(from, to), from.data<std::byte>(), to.data<std::byte>());
}

} // namespace atenc::runtime
