#pragma once

#include "atenc/Tensor.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string>

/// Host allocation, and the extent of strided tensors in memory.
namespace atenc::runtime {

using Sizes = std::span<const std::int64_t>;

/// A cache line, and the widest vector.
inline constexpr std::int64_t alignment = 64;

/// `bytes`, rounded up to a multiple of `alignment`.
constexpr std::int64_t aligned(std::int64_t bytes) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// Aligned, uninitialised and never null. Throws `Error`.
std::shared_ptr<void> allocateHost(std::int64_t bytes);

/// Asks the kernel to back what it can of long-lived memory with huge pages.
void preferHugePages(std::span<std::byte> memory);
std::shared_ptr<void> allocateOnHugePages(std::int64_t bytes);

/// The bytes from a tensor's first element to the end of its last, gaps included; 0 if it is empty.
/// Throws `Error` if that overflows.
std::int64_t spanBytes(DType dtype, Sizes shape, Sizes strides);

/// The memory from the tensor's first element to the end of its last.
std::span<std::byte> memoryOf(const Tensor &tensor);

/// Such as `[2, 3]`.
std::string listOf(Sizes values);

} // namespace atenc::runtime
