#include "runtime/devices/cpu/Convolution.h"

#include "runtime/devices/cpu/WidestForm.h"
#include "runtime/devices/cpu/Winograd.h"

namespace atenc::runtime::cpu {
namespace {

template <bool Multiplies>
struct Phase {
  template <int Lanes, int TileRows>
  ATENC_INLINE static void run(void *const *buffers, const std::int64_t *sizes, std::int64_t begin,
                               std::int64_t end, void *shared, void *scratch) {
    Winograd<Lanes, TileRows> winograd(buffers, sizes, shared, scratch);
    for (std::int64_t task = begin; task < end; ++task) {
      if constexpr (Multiplies)
        winograd.convolve(task);
      else
        winograd.transformTile(task);
    }
  }
};

} // namespace

KernelFunction findConvolutionRoutine(std::string_view entry) {
  if (entry == library::transformTilesEntry)
    return widestForm<Phase<false>>();
  return entry == library::convolutionEntry ? widestForm<Phase<true>>() : nullptr;
}

} // namespace atenc::runtime::cpu
