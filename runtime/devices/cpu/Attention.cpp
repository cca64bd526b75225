#include "runtime/devices/cpu/Attention.h"

#include "runtime/devices/cpu/AttentionTask.h"
#include "runtime/devices/cpu/Features.h"

namespace atenc::runtime::cpu {
namespace {

using Index = std::int64_t;

void attendAnywhere(void *const *buffers, const Index *sizes, Index begin, Index end, void *,
                    void *scratch, KernelFailure *) {
  attend<4, 4>(buffers, sizes, begin, end, scratch);
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void attendWithAvx2(void *const *buffers, const Index *sizes,
                                                Index begin, Index end, void *, void *scratch,
                                                KernelFailure *) {
  attend<8, 6>(buffers, sizes, begin, end, scratch);
}

[[gnu::target("avx512f,avx512bw,avx512vl,fma")]] void
attendWithAvx512(void *const *buffers, const Index *sizes, Index begin, Index end, void *,
                 void *scratch, KernelFailure *) {
  attend<16, 12>(buffers, sizes, begin, end, scratch);
}
#endif

} // namespace

KernelFunction attentionRoutine() {
#ifdef __x86_64__
  if (!hostLacks("avx512bw") && !hostLacks("avx512vl"))
    return attendWithAvx512;
  if (!hostLacks("avx2") && !hostLacks("fma"))
    return attendWithAvx2;
#endif
  return attendAnywhere;
}

} // namespace atenc::runtime::cpu
