#include "runtime/simulators/ptx/Addresses.h"

#include "runtime/base/Error.h"

namespace atenc::runtime::cuda::emulator {
namespace {

class Locator {
public:
  Locator(Warp &warp, const Instruction &instruction, bool isWrite)
      : warp_(warp), block_(warp.block()), kernel_(warp.kernel()), instruction_(instruction),
        bytes_(instruction.bytes), isWrite_(isWrite) {}

  template <Space space>
  [[gnu::noinline]] void locateAll(Operand base, LaneMask lanes, Places &places) {
    forEachLane(lanes, [&](int lane) {
      std::uint64_t address = warp_.get(base, lane) + instruction_.immediate;
      if (address & (bytes_ - 1))
        failAsMisaligned(lane, address);
      places[lane] = find<space>(lane, address);
    });
    GlobalTraffic &traffic = block_.machine.traffic;
    std::int64_t &count = instruction_.isStrong ? traffic.synchronising
                          : isWrite_            ? traffic.written
                                                : traffic.read;
    count += globalLanes_ * bytes_;
    if (globalLanes_ && isWrite_ && !instruction_.combine)
      block_.idleSteps = 0;
  }

private:
  template <Space space>
  [[gnu::always_inline]] std::byte *find(int lane, std::uint64_t address) {
    if constexpr (space == Space::Global) {
      std::byte *place = block_.machine.memory.find(address, bytes_);
      if (!place)
        failOutside(nullptr, lane, address);
      ++globalLanes_;
      return place;
    } else if constexpr (space == Space::Shared) {
      std::uint32_t offset = offsetIn(kernel_.shared, lane, address);
      int grainBits = std::countr_zero(kernel_.sharedGrain);
      RaceDetector::Access access{.line = instruction_.line,
                                  .thread = static_cast<std::uint16_t>(warp_.threadOf(lane)),
                                  .isStrong = instruction_.isStrong,
                                  .isWrite = isWrite_};
      if (auto *other = block_.races.record(offset >> grainBits, bytes_ >> grainBits, access))
        failAsRace(lane, *other);
      return block_.shared.data() + offset;
    } else if constexpr (space == Space::Local) {
      return warp_.localMemory(lane) + offsetIn(kernel_.local, lane, address);
    } else if constexpr (space == Space::Param) {
      // The decoder allows only loads here.
      return const_cast<std::byte *>(block_.grid.arguments.data()) +
             offsetIn(kernel_.parameters, lane, address);
    } else {
      std::uint64_t window = address >> 56 << 56;
      return window == windowOf(Space::Shared)  ? find<Space::Shared>(lane, address - window)
             : window == windowOf(Space::Local) ? find<Space::Local>(lane, address - window)
                                                : find<Space::Global>(lane, address);
    }
  }

  [[gnu::always_inline]] std::uint32_t offsetIn(const Variables &variables, int lane,
                                                std::uint64_t address) const {
    std::uint64_t index = (address >> Variables::spacingBits) - 1;
    if (index < variables.all.size()) {
      const Variables::Variable &variable = variables.all[index];
      std::uint64_t offset = address - variable.address;
      if (offset < variable.bytes && offset + bytes_ <= variable.bytes)
        return variable.offset + offset;
    }
    failOutside(&variables, lane, address);
  }

  const char *verb() const { return isWrite_ ? "write" : "read"; }

  [[noreturn, gnu::cold]] void failAsMisaligned(int lane, std::uint64_t address) const {
    warp_.fault(instruction_, lane,
                concat("misaligned ", verb(), " of ", bytes_, " bytes at 0x", std::hex, address));
  }

  /// `variables` is null for global memory.
  [[noreturn, gnu::cold]] void failOutside(const Variables *variables, int lane,
                                           std::uint64_t address) const {
    if (!variables)
      warp_.fault(instruction_, lane, block_.machine.memory.explain(verb(), address, bytes_));
    std::uint64_t index = (address >> Variables::spacingBits) - 1;
    if (index >= variables->all.size())
      warp_.fault(instruction_, lane,
                  concat("out-of-bounds ", verb(), " at 0x", std::hex, address,
                         ", which is in no variable of its space"));
    const Variables::Variable &variable = variables->all[index];
    warp_.fault(instruction_, lane,
                describeOverrun(verb(), bytes_, std::int64_t(address - variable.address),
                                concat("'", variable.name, "'"), variable.bytes));
  }

  [[noreturn, gnu::cold]] void failAsRace(int lane, const RaceDetector::Access &other) const {
    bool isAlone = other.company == RaceDetector::Access::Company::None;
    warp_.fault(instruction_, lane,
                concat("race on shared memory: no barrier lies between this ", verb(), " and the ",
                       other.isWrite ? "write" : "read", " at line ", other.line, " by thread ",
                       other.thread, isAlone ? "" : " and others"));
  }

  Warp &warp_;
  Block &block_;
  const Kernel &kernel_;
  const Instruction &instruction_;
  const std::uint32_t bytes_;
  const bool isWrite_;
  std::int64_t globalLanes_ = 0;
};

} // namespace

void locate(Warp &warp, const Instruction &instruction, Operand base, LaneMask lanes, bool isWrite,
            Places &places) {
  static constexpr std::array bySpace{
      &Locator::locateAll<Space::Generic>, &Locator::locateAll<Space::Global>,
      &Locator::locateAll<Space::Shared>, &Locator::locateAll<Space::Local>,
      &Locator::locateAll<Space::Param>};
  Locator locator(warp, instruction, isWrite);
  (locator.*bySpace[static_cast<int>(instruction.space)])(base, lanes, places);
}

} // namespace atenc::runtime::cuda::emulator
