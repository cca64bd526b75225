#pragma once

#include "runtime/devices/cpu/KernelAbi.h"
#include "runtime/program/Library.h"

#include <complex>
#include <type_traits>

namespace atenc::runtime::cpu::linalg {

using Index = std::int64_t;

template <typename T>
using Real = decltype(std::abs(T()));
template <typename T>
inline constexpr bool isComplex = !std::is_same_v<T, Real<T>>;

template <typename T>
T conjugate(T value) {
  if constexpr (isComplex<T>)
    return std::conj(value);
  else
    return value;
}

/// The size by which LAPACK chooses pivots.
template <typename T>
Real<T> pivotSize(T value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

/// The arguments of one task.
struct Task : library::MatrixSizes {
  void *const *buffers;
  Index matrix;

  Index diagonal() const { return std::min(rows, columns); }
  /// This matrix's share of a buffer that has `count` elements for each.
  template <typename T>
  T *part(int buffer, Index count) const {
    return static_cast<T *>(buffers[buffer]) + (matrix * count);
  }
  std::int32_t &info(int buffer) const { return *part<std::int32_t>(buffer, 1); }
};

/// A `Routine` lives for a run of tasks, so that they share its memory.
template <typename Routine>
void runBatch(void *const *buffers, const Index *sizes, Index begin, Index end, void *, void *,
              KernelFailure *) {
  Routine routine;
  for (Task task{*reinterpret_cast<const library::MatrixSizes *>(sizes), buffers, begin};
       task.matrix < end; ++task.matrix)
    routine(task);
}

/// The form of the routine `name` that `entry` is, or else `found`.
template <template <typename> typename Routine>
KernelFunction formOf(std::string_view entry, std::string_view name,
                      KernelFunction found = nullptr) {
  auto is = [&](DType dtype) { return entry == library::entryOf(name, dtype); };
  return is(DType::F32)          ? runBatch<Routine<float>>
         : is(DType::F64)        ? runBatch<Routine<double>>
         : is(DType::Complex64)  ? runBatch<Routine<std::complex<float>>>
         : is(DType::Complex128) ? runBatch<Routine<std::complex<double>>>
                                 : found;
}

} // namespace atenc::runtime::cpu::linalg
