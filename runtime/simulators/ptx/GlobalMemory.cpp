#include "runtime/simulators/ptx/GlobalMemory.h"

#include "runtime/base/Error.h"
#include "runtime/simulators/ptx/Kernel.h"

#include <cstring>
#include <unistd.h>

namespace atenc::runtime::cuda::emulator {
namespace {

/// The number of later frees before a freed slot is reused, so that use after free is detected.
constexpr std::size_t quarantine = 1 << 16;

/// Half of the host's memory. Poisoning touches every page, so overcommitting would be fatal.
std::uint64_t capacity() {
  static const std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
  return bytes;
}

} // namespace

std::uint64_t GlobalMemory::allocate(std::uint64_t bytes) {
  if (bytes > capacity() - usedBytes_ || bytes >> (slotBits - 1))
    return 0;
  std::unique_ptr<std::byte[]> data(new (std::nothrow) std::byte[bytes]);
  if (!data)
    return 0;
  std::memset(data.get(), poison, bytes);
  std::uint64_t slot = allocations_.size();
  if (freedSlots_.size() > quarantine) {
    slot = freedSlots_.front();
    freedSlots_.pop_front();
  } else {
    allocations_.emplace_back();
  }
  allocations_[slot] = {std::move(data), bytes};
  usedBytes_ += bytes;
  return startOf(slot);
}

bool GlobalMemory::free(std::uint64_t address) {
  std::uint64_t slot = slotOf(address);
  if (address != startOf(slot) || !find(address, 1))
    return false;
  allocations_[slot].data.reset();
  usedBytes_ -= allocations_[slot].bytes;
  freedSlots_.push_back(slot);
  return true;
}

std::string GlobalMemory::explain(const std::string &what, std::uint64_t address,
                                  std::uint64_t bytes) const {
  std::uint64_t slot = slotOf(address);
  if (slot >= allocations_.size())
    return concat("out-of-bounds ", what, " of ", bytes, " bytes at 0x", std::hex, address,
                  ", which is in no allocation");
  const Allocation &allocation = allocations_[slot];
  if (!allocation.data)
    return concat("use after free: a ", what, " of ", bytes, " bytes in a freed allocation of ",
                  allocation.bytes, " bytes");
  return describeOverrun(what, bytes, static_cast<std::int64_t>(address - startOf(slot)),
                         "an allocation", allocation.bytes);
}

std::string describeOverrun(const std::string &what, std::uint64_t bytes, std::int64_t offset,
                            const std::string &object, std::uint64_t objectBytes) {
  return concat("out-of-bounds ", what, " of ", bytes, " bytes at offset ", offset, " of ", object,
                " of ", objectBytes, " bytes");
}

} // namespace atenc::runtime::cuda::emulator
