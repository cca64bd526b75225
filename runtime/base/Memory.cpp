#include "runtime/base/Memory.h"

#include "runtime/base/Error.h"

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>

namespace atenc::runtime {

std::shared_ptr<void> allocateHost(std::int64_t bytes) {
  // Beyond any address space. Sanitizers abort on such a request, where malloc would refuse it.
  constexpr std::int64_t absurd = std::int64_t{1} << 47;
  // Aligned by hand: glibc's aligned_alloc bypasses its fast paths, and fragments the heap.
  void *block = bytes >= 0 && bytes < absurd ? std::malloc(bytes + alignment) : nullptr;
  if (!block)
    fail(StatusCode::OutOfMemory, "out of memory: cannot allocate ", bytes, " bytes");
  std::size_t padding = -reinterpret_cast<std::uintptr_t>(block) % alignment;
  return {static_cast<std::byte *>(block) + padding, [block](void *) { std::free(block); }};
}

void preferHugePages(std::span<std::byte> memory) {
  constexpr std::size_t hugePage = 2 << 20;
  void *start = memory.data();
  std::size_t bytes = memory.size();
  if (std::align(hugePage, hugePage, start, bytes))
    madvise(start, bytes / hugePage * hugePage, MADV_HUGEPAGE);
}

std::shared_ptr<void> allocateOnHugePages(std::int64_t bytes) {
  std::shared_ptr<void> memory = allocateHost(bytes);
  preferHugePages({static_cast<std::byte *>(memory.get()), static_cast<std::size_t>(bytes)});
  return memory;
}

std::int64_t spanBytes(DType dtype, Sizes shape, Sizes strides) {
  if (std::ranges::find(shape, 0) != shape.end())
    return 0;
  std::int64_t span = 1;
  bool overflows = false;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::int64_t reach = 0;
    overflows |= __builtin_mul_overflow(shape[dim] - 1, strides[dim], &reach);
    overflows |= __builtin_add_overflow(span, reach, &span);
  }
  if (overflows || __builtin_mul_overflow(span, bytesOf(dtype), &span))
    fail(StatusCode::OutOfMemory, "out of memory: a tensor of shape ", listOf(shape),
         " and strides ", listOf(strides), " is larger than any address space");
  return span;
}

std::span<std::byte> memoryOf(const Tensor &tensor) {
  std::int64_t bytes = spanBytes(tensor.dtype(), tensor.shape(), tensor.strides());
  return {tensor.data<std::byte>(), static_cast<std::size_t>(bytes)};
}

std::string listOf(Sizes values) {
  std::string text = "[";
  for (std::int64_t value : values)
    text += (text.size() > 1 ? ", " : "") + std::to_string(value);
  return text + "]";
}

} // namespace atenc::runtime
