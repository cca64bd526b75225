#include "lib/targets/cpu/arch/Processor.h"

#include "runtime/base/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <cstdlib>
#include <unistd.h>

namespace atenc::cpu {

static Processor describe(llvm::StringRef name, const llvm::StringMap<bool> &features) {
  Processor processor{.name = name.str()};
  for (const auto &[feature, isEnabled] : features)
    if (isEnabled)
      processor.features.push_back(feature.str());
  llvm::sort(processor.features);

  // Without BW and VL, AVX-512 lacks 8- and 16-bit lanes, and masks on shorter vectors.
  if (features.lookup("avx512bw") && features.lookup("avx512vl"))
    processor.registerBytes = 64;
  else if (features.lookup("avx2"))
    processor.registerBytes = 32;
  processor.hasFma = features.lookup("fma");
  processor.hasVnni = features.lookup("avx512vnni") || features.lookup("avxvnni");
  return processor;
}

static Processor describeNamed(llvm::StringRef name) {
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None)
    fail(StatusCode::InvalidArgument, "unknown cpu '", name.str(),
         "': expects --cpu or ATENC_CPU to be native, or LLVM's name ",
         "for an x86-64 processor, such as x86-64-v3 or znver3");
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(name, listed);
  llvm::StringMap<bool> features;
  for (llvm::StringRef feature : listed) {
    features[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, /*Enabled=*/true, features);
  }
  return describe(name, features);
}

static Processor describeNative() {
  Processor processor = describe(llvm::sys::getHostCPUName(), llvm::sys::getHostCPUFeatures());
  // Some virtual machines report no caches.
  if (long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    processor.l1Bytes = bytes;
  if (long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    processor.l2Bytes = bytes;
  return processor;
}

static Processor describeProcessor(llvm::StringRef name) {
  llvm::Triple triple(llvm::sys::getProcessTriple());
  if (triple.getArch() != llvm::Triple::x86_64)
    fail(StatusCode::Unsupported, "unsupported processor: expects x86-64, but this is ",
         triple.getArchName().str());
  if (!name.empty() && name != "native")
    return describeNamed(name);
  // Cached, because every pass asks and CPU detection is slow in a virtual machine.
  static const auto *native = new Processor(describeNative());
  return *native;
}

static std::int64_t vectorBytesFor(const Processor &processor) {
  llvm::StringRef given = std::getenv("ATENC_VECTOR_BYTES");
  if (given.empty())
    return processor.registerBytes;
  for (std::int64_t bytes : {16, 32, 64})
    if (given == std::to_string(bytes))
      return bytes;
  fail(StatusCode::InvalidArgument, "expects ATENC_VECTOR_BYTES to be 16, 32 or 64, but it is '",
       given.str(), "'");
}

Processor Processor::named(std::string_view name) {
  Processor processor = describeProcessor(name.empty() ? llvm::StringRef(std::getenv("ATENC_CPU"))
                                                       : llvm::StringRef(name));
  processor.vectorBytes = vectorBytesFor(processor);
  processor.vectorRegisters = processor.vectorBytes == 64 ? 32 : 16;
  processor.multipliesPairs =
      processor.vectorBytes == 64 &&
      (processor.registerBytes < 64 || llvm::is_contained(processor.features, "avx512bf16"));
  processor.multipliesQuads =
      (processor.vectorBytes == 64 && processor.registerBytes < 64) || processor.hasVnni;
  return processor;
}

std::int64_t Processor::largestByteFactor() const {
  // Up to 32, an i16 holds the sum of four products with u8.
  return multipliesQuads ? 128 : llvm::is_contained(features, "ssse3") ? 32 : 0;
}

} // namespace atenc::cpu
