#include "runtime/base/Pages.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace atenc::runtime {
namespace {

/// Below this size, a mapping's system calls and page faults cost more than they save.
constexpr std::uint64_t minMappedBytes = 256 << 10;

std::size_t pageBytes() { return sysconf(_SC_PAGESIZE); }

struct Unmap {
  std::size_t bytes;
  void operator()(void *pages) const { munmap(pages, bytes); }
};

[[noreturn]] void failToAllocate(std::uint64_t bytes) {
  fail(StatusCode::OutOfMemory, "out of memory: cannot allocate ", bytes, " bytes");
}

Blob mapZeros(std::uint64_t bytes) {
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    failToAllocate(bytes);
  return {{static_cast<std::byte *>(start), bytes}, {start, Unmap{bytes}}};
}

Blob allocateSmall(std::uint64_t bytes) {
  std::shared_ptr<void> memory = allocateHost(static_cast<std::int64_t>(bytes));
  return {{static_cast<std::byte *>(memory.get()), bytes}, memory};
}

} // namespace

Blob allocateZeros(std::uint64_t bytes) {
  if (bytes < minMappedBytes) {
    Blob block = allocateSmall(bytes);
    std::ranges::fill(block.bytes, std::byte{0});
    return block;
  }
  Blob block = mapZeros(bytes);
  // On a huge page, one write would make 2 MiB resident.
  madvise(block.bytes.data(), bytes, MADV_NOHUGEPAGE);
  return block;
}

Blob allocateToFill(std::uint64_t bytes) {
  if (bytes < minMappedBytes)
    return allocateSmall(bytes);
  constexpr std::size_t hugePage = 2 << 20;
  std::size_t boundary = bytes < hugePage ? 1 : hugePage, reserved = bytes + boundary - 1;
  Blob block = mapZeros(reserved);
  void *start = block.bytes.data();
  block.bytes = {static_cast<std::byte *>(std::align(boundary, bytes, start, reserved)), bytes};
  preferHugePages(block.bytes);
  return block;
}

bool isAllZero(std::span<const std::byte> bytes) {
  // If the first is 0 and each equals the next, all are.
  return bytes.empty() || (bytes.front() == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

void copyChangedPages(std::span<const std::byte> from, std::span<std::byte> to) {
  const std::size_t page = pageBytes();
  for (std::size_t at = 0, count = 0; at < to.size(); at += count) {
    count = std::min(page - (reinterpret_cast<std::uintptr_t>(&to[at]) % page), to.size() - at);
    if (std::memcmp(&to[at], &from[at], count) != 0)
      std::memcpy(&to[at], &from[at], count);
  }
}

void discardPages(std::span<std::byte> bytes, const std::shared_ptr<void> &owner) {
  void *start = bytes.data();
  std::size_t size = bytes.size(), page = pageBytes();
  if (std::get_deleter<Unmap>(owner) && std::align(page, page, start, size))
    madvise(start, size / page * page, MADV_DONTNEED);
}

CopyOnWrite::CopyOnWrite(std::int64_t bytes, std::vector<Piece> pieces) : bytes_(bytes) {
  std::int64_t end =
      pieces.empty() ? 0 : pieces.back().offset + std::ssize(pieces.back().data.bytes);
  if (std::cmp_less(end, minMappedBytes)) {
    copied_ = std::move(pieces);
    return;
  }
  int descriptor = memfd_create("atenc-state", MFD_CLOEXEC);
  if (descriptor < 0)
    failOnFile("write", "the initial state", errno);
  file_ = {new int(descriptor), [](const int *number) {
             close(*number);
             delete number;
           }};
  sharedBytes_ = end;
  for (const auto &[offset, data] : pieces) {
    for (std::int64_t done = 0, count = 0; done < std::ssize(data.bytes); done += count) {
      count = pwrite(descriptor, &data.bytes[done], data.bytes.size() - done, offset + done);
      if (count <= 0)
        failToAllocate(end);
    }
  }
}

Blob CopyOnWrite::newBlock() const {
  Blob block = allocateZeros(bytes_);
  for (const auto &[offset, data] : copied_)
    std::ranges::copy(data.bytes, block.bytes.begin() + offset);
  if (file_ && mmap(block.bytes.data(), sharedBytes_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_FIXED, *file_, 0) == MAP_FAILED)
    failToAllocate(sharedBytes_);
  return block;
}

} // namespace atenc::runtime
