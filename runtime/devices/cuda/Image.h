#pragma once

#include "atenc/DType.h"
#include "runtime/base/Files.h"

#include <optional>
#include <string>
#include <vector>

/// The ABI between the CUDA target's compiler and its runtime.
namespace atenc::runtime::cuda {

/// Reports failed checks. It is in device memory, and all zero when a run starts. A kernel whose
/// check fails keeps running; the record keeps the failure of the earliest launch.
struct ErrorRecord {
  /// The `launch` parameter of the kernel that failed, which claims the record by an atomic
  /// compare-and-swap on this word.
  std::uint64_t launch = 0;
  /// From 1, as `kernel::numberOf` counts.
  std::int64_t check = 0, value = 0, bound = 0;
};

/// An operand of a `Gemm`. `buffer` indexes the launch's buffers. The offset and the strides index
/// its sizes, whose values count elements. Either the row or the column stride is 1.
struct Matrix {
  /// Empty for the launch's scratch memory.
  std::optional<std::size_t> buffer;
  DType dtype = DType::F32;
  std::size_t offset = 0, rowStride = 0, columnStride = 0, batchStride = 0;
};

/// result = lhs * rhs + bias + addend for each batch, as cuBLASLt can compute it.
struct Gemm {
  /// Indices into the launch's sizes. lhs is m by k, and rhs is k by n.
  std::size_t batches = 0, m = 0, n = 0, k = 0;
  Matrix lhs, rhs, result;
  /// A contiguous vector of n elements. Only its `buffer`, `dtype` and `offset` are used.
  std::optional<Matrix> bias;
  std::optional<Matrix> addend;
  /// Only in files of version 1: a ReLU follows. The generated kernel then runs, since cuBLASLt's
  /// ReLU turns a NaN into 0.
  bool relu = false;
  /// Whether operands of f32 may be rounded to TF32.
  bool allowsTf32 = false;
};

/// Describes one of `Code::entries`. A phase's tasks are the thread blocks of a 1-D grid.
///
/// A kernel's parameters are 64 bits each: the launch's buffers, its sizes, the scratch memory, the
/// `ErrorRecord`, and a launch number. That number starts at 1, and exceeds those of the run's
/// earlier kernels that make checks. Buffers are aligned to 16 bytes.
struct Entry {
  enum class When : std::uint8_t {
    Always,
    /// Runs only if cuBLASLt is present and took the launch's `Gemm`, whose phase comes first.
    WithLibrary,
    /// The fallback: runs only if cuBLASLt did not take the `Gemm`.
    WithoutLibrary,
  };

  When when = When::Always;
  /// If set, the entry is this cuBLASLt call and not a kernel.
  std::optional<Gemm> gemm;
  std::int64_t threadsPerBlock = 0;
  /// For each buffer: 0 if the kernel takes its address. Otherwise the buffer is a host scalar of
  /// this many bytes, which is passed by value, zero-extended.
  std::vector<std::int64_t> valueBytes;
  /// Whether the launch's scratch memory must be all zero when the kernel starts.
  bool clearsScratch = false;
  /// Whether it may fail a check. A run with none need not read the `ErrorRecord`.
  bool makesChecks = false;
  /// The dynamic shared memory of each thread block.
  std::int64_t sharedBytes = 0;
  /// Both 0 for an ordinary phase. Otherwise consecutive phases of a launch, numbered from 1 to
  /// `candidates`, are alternatives, of which exactly one runs. Each is one idempotent kernel with
  /// no checks, their results are bit-identical, and either all have tasks or none has.
  std::int64_t candidate = 0, candidates = 0;
};

/// The content of `Code::image`.
struct Image {
  /// In the order of `Code::entries`, which has the kernels' names.
  std::vector<Entry> entries;
  /// Each kernel is in one of these PTX modules.
  std::vector<std::string> modules;
};

Blob encodeImage(const Image &image);
/// Throws `Error`.
Image decodeImage(const Blob &bytes);

} // namespace atenc::runtime::cuda
