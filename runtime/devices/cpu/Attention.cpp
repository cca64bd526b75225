#include "runtime/devices/cpu/Attention.h"

#include "runtime/devices/cpu/AttentionTask.h"
#include "runtime/devices/cpu/SplitAttention.h"
#include "runtime/devices/cpu/WidestForm.h"

namespace atenc::runtime::cpu {
namespace {

using Index = std::int64_t;

struct Panels {
  template <int Lanes, int TileRows>
  ATENC_INLINE static void run(void *const *buffers, const Index *sizes, Index begin, Index end,
                               void *, void *scratch) {
    attend<Lanes, TileRows>(buffers, sizes, begin, end, scratch);
  }
};

template <bool Merges>
struct Splits {
  template <int Lanes, int>
  ATENC_INLINE static void run(void *const *buffers, const Index *sizes, Index begin, Index end,
                               void *shared, void *scratch) {
    SplitAttention<Lanes> attention(buffers, sizes, shared, scratch);
    for (Index task = begin; task < end; ++task) {
      if constexpr (Merges)
        attention.merge(task);
      else
        attention.attend(task);
    }
  }
};

} // namespace

KernelFunction findAttentionRoutine(std::string_view entry) {
  if (entry == library::attentionEntry)
    return widestForm<Panels>();
  if (entry == library::splitAttentionEntry)
    return widestForm<Splits<false>>();
  return entry == library::mergeAttentionEntry ? widestForm<Splits<true>>() : nullptr;
}

} // namespace atenc::runtime::cpu
