#include "runtime/devices/cpu/Suppress.h"

#include "runtime/program/Library.h"

#include <algorithm>
#include <vector>

namespace atenc::runtime::cpu {
namespace {

template <typename T>
struct Box {
  T left, top, right, bottom;

  T area() const { return (right - left) * (bottom - top); }
};

template <typename T>
void suppress(void *const *buffers, const std::int64_t *sizes, std::int64_t, std::int64_t, void *,
              void *, KernelFailure *) {
  const auto *boxes = static_cast<const Box<T> *>(buffers[0]);
  auto *isKept = static_cast<bool *>(buffers[1]);
  auto threshold = std::bit_cast<double>(sizes[1]);
  std::vector<Box<T>> kept;
  for (std::int64_t i = 0; i < sizes[0]; ++i) {
    const Box<T> &box = boxes[i];
    isKept[i] = std::ranges::none_of(kept, [&](const Box<T> &better) {
      T width = std::min(better.right, box.right) - std::max(better.left, box.left);
      T height = std::min(better.bottom, box.bottom) - std::max(better.top, box.top);
      T overlap = std::max<T>(0, width) * std::max<T>(0, height);
      return overlap / (better.area() + box.area() - overlap) > threshold;
    });
    if (isKept[i])
      kept.push_back(box);
  }
}

} // namespace

KernelFunction findSuppressRoutine(std::string_view entry) {
  if (entry == library::entryOf(library::suppressRoutine, DType::F32))
    return suppress<float>;
  return entry == library::entryOf(library::suppressRoutine, DType::F64) ? suppress<double>
                                                                         : nullptr;
}

} // namespace atenc::runtime::cpu
