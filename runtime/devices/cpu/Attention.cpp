#include "runtime/devices/cpu/Attention.h"

#include "runtime/devices/cpu/AttentionTask.h"
#include "runtime/devices/cpu/Features.h"
#include "runtime/devices/cpu/SplitAttention.h"

namespace atenc::runtime::cpu {
namespace {

using Index = std::int64_t;

enum class Routine : std::uint8_t { Panels, Split, Merge };

template <Routine Which, int Lanes, int TileRows>
ATENC_INLINE inline void runTasks(void *const *buffers, const Index *sizes, Index begin, Index end,
                                  void *shared, void *scratch) {
  if constexpr (Which == Routine::Panels) {
    attend<Lanes, TileRows>(buffers, sizes, begin, end, scratch);
  } else {
    SplitAttention<Lanes> attention(buffers, sizes, shared, scratch);
    for (Index task = begin; task < end; ++task) {
      if constexpr (Which == Routine::Split)
        attention.attend(task);
      else
        attention.merge(task);
    }
  }
}

template <Routine Which>
void runAnywhere(void *const *buffers, const Index *sizes, Index begin, Index end, void *shared,
                 void *scratch, KernelFailure *) {
  runTasks<Which, 4, 4>(buffers, sizes, begin, end, shared, scratch);
}

#ifdef __x86_64__
template <Routine Which>
[[gnu::target("avx2,fma")]] void runWithAvx2(void *const *buffers, const Index *sizes, Index begin,
                                             Index end, void *shared, void *scratch,
                                             KernelFailure *) {
  runTasks<Which, 8, 6>(buffers, sizes, begin, end, shared, scratch);
}

template <Routine Which>
[[gnu::target("avx512f,avx512bw,avx512vl,fma")]] void
runWithAvx512(void *const *buffers, const Index *sizes, Index begin, Index end, void *shared,
              void *scratch, KernelFailure *) {
  runTasks<Which, 16, 12>(buffers, sizes, begin, end, shared, scratch);
}
#endif

template <Routine Which>
KernelFunction widestForm() {
#ifdef __x86_64__
  if (!hostLacks("avx512bw") && !hostLacks("avx512vl"))
    return runWithAvx512<Which>;
  if (!hostLacks("avx2") && !hostLacks("fma"))
    return runWithAvx2<Which>;
#endif
  return runAnywhere<Which>;
}

} // namespace

KernelFunction findAttentionRoutine(std::string_view entry) {
  if (entry == library::attentionEntry)
    return widestForm<Routine::Panels>();
  if (entry == library::splitAttentionEntry)
    return widestForm<Routine::Split>();
  return entry == library::mergeAttentionEntry ? widestForm<Routine::Merge>() : nullptr;
}

} // namespace atenc::runtime::cpu
