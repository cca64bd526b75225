#include "runtime/simulators/hpu/Hbm.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"

#include <algorithm>

namespace atenc::runtime::hpu {

std::shared_ptr<void> Hbm::allocate(std::int64_t bytes) {
  constexpr std::int64_t absurd = std::int64_t{1} << 50;
  if (bytes < 0 || bytes > absurd)
    fail(StatusCode::OutOfMemory, "out of HBM: cannot allocate ", bytes, " bytes");
  return add({bytes});
}

std::shared_ptr<void> Hbm::place(const Blob &data, bool isWritten) {
  Block block{std::ssize(data.bytes)};
  (isWritten ? block.initial : block.data) = data;
  return add(std::move(block));
}

std::shared_ptr<void> Hbm::add(Block block) {
  constexpr std::uint64_t blockAlignment = 128;
  std::unique_lock lock(mutex_);
  std::uint64_t address = next_;
  next_ += (block.bytes / blockAlignment + 1) * blockAlignment;
  bytesInUse_ += block.bytes;
  blocks_.emplace(address, std::move(block));
  lock.unlock();
  return {reinterpret_cast<void *>(address), [this, address](void *) {
            std::scoped_lock freeing(mutex_);
            bytesInUse_ -= blocks_.extract(address).mapped().bytes;
          }};
}

Hbm::Blocks::value_type &Hbm::blockOf(const void *base, std::int64_t offset, std::int64_t bytes) {
  auto address = reinterpret_cast<std::uint64_t>(base);
  if (address < firstAddress)
    fail(StatusCode::InvalidArgument, "expects an address in HBM, but got a host pointer");
  if (auto found = blocks_.upper_bound(address); found != blocks_.begin()) {
    --found;
    std::int64_t room = found->second.bytes - static_cast<std::int64_t>(address - found->first);
    if (offset >= 0 && offset <= room && bytes <= room - offset)
      return *found;
  }
  fail(StatusCode::InvalidModel, bytes, " bytes at offset ", offset,
       " lie outside their block of HBM");
}

void Hbm::expectInside(const void *base, std::int64_t offset, std::int64_t bytes) {
  std::scoped_lock lock(mutex_);
  blockOf(base, offset, bytes);
}

std::byte *Hbm::dataAt(const void *base, std::int64_t offset, std::int64_t bytes) {
  std::scoped_lock lock(mutex_);
  auto &[address, block] = blockOf(base, offset, bytes);
  if (!block.data.bytes.data()) {
    block.data.owner = allocateHost(block.bytes);
    block.data.bytes = {static_cast<std::byte *>(block.data.owner.get()),
                        static_cast<std::size_t>(block.bytes)};
    std::ranges::copy(block.initial.bytes, block.data.bytes.begin());
  }
  return block.data.bytes.data() + (reinterpret_cast<std::uint64_t>(base) - address) + offset;
}

std::int64_t Hbm::bytesInUse() {
  std::scoped_lock lock(mutex_);
  return bytesInUse_;
}

} // namespace atenc::runtime::hpu
