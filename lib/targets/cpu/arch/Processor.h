#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace atenc::cpu {

/// The CPU that code is generated for.
struct Processor {
  /// LLVM's names, such as `znver3` and `avx2`.
  std::string name;
  std::vector<std::string> features;
  std::int64_t registerBytes = 16;
  /// The vector size that kernels are scheduled for. LLVM splits vectors wider than a register.
  std::int64_t vectorBytes = 16;
  std::int64_t vectorRegisters = 16;
  bool hasFma = false, hasVnni = false;
  /// Whether bf16 matmuls do two K steps per instruction, with AVX-512 BF16 or its emulation.
  bool multipliesPairs = false;
  /// Whether one instruction adds four products of u8 and i8 to an i32, with VNNI or its emulation.
  bool multipliesQuads = false;
  std::int64_t l1Bytes = 32 << 10;
  std::int64_t l2Bytes = 512 << 10;

  /// The lane count for 32-bit elements. Kernels use this count for every element type.
  std::int64_t lanes() const { return vectorBytes / 4; }

  /// As in `TargetTraits`. Without VNNI, products of bytes are summed in i16.
  std::int64_t largestByteFactor() const;

  /// The CPU of that name in LLVM, where `native` is this machine. An empty name stands for the
  /// environment variable `ATENC_CPU`, or else this machine. `ATENC_VECTOR_BYTES` schedules for
  /// other vectors than the CPU's, so that a test can run the schedules of AVX-512 without it.
  /// Throws `Error` for a bad value of either.
  static Processor named(std::string_view name);
  static Processor host() { return named(""); }
};

} // namespace atenc::cpu
