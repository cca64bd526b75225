#pragma once

#include "runtime/simulators/ptx/Statement.h"
#include "runtime/simulators/ptx/Warp.h"

#include <type_traits>
#include <utility>

/// Turns a function of scalars into the handler that applies it to each lane.
namespace atenc::runtime::cuda::emulator {

using U32 = std::uint32_t;
using S32 = std::int32_t;
using U64 = std::uint64_t;
using S64 = std::int64_t;

template <typename T>
using LaneOf = std::conditional_t<sizeof(T) == 8, U64, U32>;

template <typename T>
T fromLane(LaneOf<T> bits) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<T>(bits);
  else
    return static_cast<T>(bits);
}

/// An f32 NaN becomes the GPU's canonical NaN. An f64 NaN keeps its payload, as on a GPU.
template <typename T>
LaneOf<T> toLane(T value) {
  if constexpr (std::is_same_v<T, bool>)
    return -U32{value};
  else if constexpr (std::is_same_v<T, float>)
    return value != value ? 0x7fff'ffff : std::bit_cast<U32>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<U64>(value);
  else
    return static_cast<LaneOf<T>>(value);
}

template <auto function, typename Result, typename... Parameters, std::size_t... positions>
[[gnu::always_inline]] inline void applyToLanes(Warp &warp, const Instruction &instruction,
                                                LaneMask lanes, Result (*)(Parameters...),
                                                std::index_sequence<positions...>) {
  const std::array<const void *, sizeof...(Parameters)> sources{
      warp.lanesOf<void>(instruction.operands[positions + 1])...};
  std::array<LaneOf<Result>, warpSize> results;
  // Inactive lanes are computed too, so that the loop vectorises. `function` must accept any bits.
  for (int lane = 0; lane < warpSize; ++lane)
    results[lane] = toLane(function(fromLane<Parameters>(
        static_cast<const LaneOf<Parameters> *>(sources[positions])[lane])...));
  warp.commit(instruction.operands[0], results.data(), lanes);
}

template <typename Result, typename... Parameters>
constexpr auto positionsOf(Result (*)(Parameters...)) {
  return std::index_sequence_for<Parameters...>();
}

template <auto function>
void lanewise(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  applyToLanes<function>(warp, instruction, lanes, function, positionsOf(function));
}

template <typename T>
T identity(T value) {
  return value;
}

} // namespace atenc::runtime::cuda::emulator
