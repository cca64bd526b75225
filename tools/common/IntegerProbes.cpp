#include "tools/common/IntegerProbes.h"

#include "runtime/devices/cpu/Features.h"

#include <array>

namespace atenc::tools {
namespace {

/// Enough accumulators to hide the latency, and few enough for 16 registers.
constexpr int chains = 12;
constexpr int steps = 1 << 16;

#ifdef __x86_64__
using Ints8 = int __attribute__((vector_size(32)));
using Ints16 = int __attribute__((vector_size(64)));

// The instructions are spelled out, or the compiler would compute their constant products once.
#define ATENC_PROBE(name, features, Vector, instructions)                                          \
  [[gnu::target(features)]] int name(int factor) {                                                 \
    std::array<Vector, chains> sums{};                                                             \
    Vector factors = Vector{} + factor, products;                                                  \
    for (int step = 0; step < steps; ++step)                                                       \
      _Pragma("GCC unroll 12") for (int chain = 0; chain < chains; ++chain) asm volatile(          \
          instructions : "+x"(sums[chain]), "=&x"(products) : "x"(factors));                       \
    return sums[0][0];                                                                             \
  }

ATENC_PROBE(bytesInVnni512, "avx512f", Ints16, "vpdpbusd %2, %2, %0")
ATENC_PROBE(bytesInVnni256, "avx2", Ints8, "%{vex%} vpdpbusd %2, %2, %0")
ATENC_PROBE(bytesIn512, "avx512f", Ints16, "vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0")
ATENC_PROBE(bytesIn256, "avx2", Ints8, "vpmaddubsw %2, %2, %1; vpaddw %1, %0, %0")
ATENC_PROBE(wordsInVnni512, "avx512f", Ints16, "vpdpwssd %2, %2, %0")
ATENC_PROBE(wordsInVnni256, "avx2", Ints8, "%{vex%} vpdpwssd %2, %2, %0")
ATENC_PROBE(wordsIn512, "avx512f", Ints16, "vpmaddwd %2, %2, %1; vpaddd %1, %0, %0")
ATENC_PROBE(wordsIn256, "avx2", Ints8, "vpmaddwd %2, %2, %1; vpaddd %1, %0, %0")
#undef ATENC_PROBE
#endif

IntegerProbe fastestProbe([[maybe_unused]] int elementBytes) {
#ifdef __x86_64__
  struct Candidate {
    const char *feature;
    int vectorBytes;
    int (*ofBytes)(int), (*ofWords)(int);
  };
  for (Candidate each : {Candidate{"avx512vnni", 64, bytesInVnni512, wordsInVnni512},
                         {"avx512bw", 64, bytesIn512, wordsIn512},
                         {"avxvnni", 32, bytesInVnni256, wordsInVnni256},
                         {"avx2", 32, bytesIn256, wordsIn256}})
    if (!runtime::cpu::hostLacks(each.feature))
      return {elementBytes == 1 ? each.ofBytes : each.ofWords,
              2.0 * chains * steps * each.vectorBytes / elementBytes};
#endif
  return {};
}

} // namespace

IntegerProbe probeOfBytes() { return fastestProbe(1); }
IntegerProbe probeOfWords() { return fastestProbe(2); }

} // namespace atenc::tools
