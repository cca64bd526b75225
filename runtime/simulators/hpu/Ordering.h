#pragma once

#include "runtime/devices/hpu/Recipe.h"
#include "runtime/simulators/hpu/Operand.h"

#include <map>

namespace atenc::runtime::hpu {

/// A vector clock: for each engine, a count of its jobs from the start of the recipe.
using Clock = std::array<std::size_t, engineCount>;

/// A race detector for one recipe. It uses vector clocks to find jobs that could race on hardware,
/// although the simulator runs them serially. A tensor's footprint includes its stride gaps.
class Ordering {
public:
  void signal(Engine engine, std::int64_t object);
  void wait(Engine engine, std::int64_t object);

  /// Adds a job, and returns the jobs that must finish before it starts. Throws `Error` if it is
  /// not ordered after an earlier job whose access conflicts with its own.
  Clock issue(Engine engine, const Operands &tensors);

private:
  /// The latest jobs that wrote and read a range of memory.
  struct Uses {
    Clock writes{}, reads{};
  };
  /// Keyed by each range's start address; a range ends where the next starts.
  using Memory = std::map<std::uint64_t, Uses>;

  /// Splits ranges at the ends of `tensor`, and returns the ranges that cover it.
  std::vector<Uses *> usesOf(const Operand &tensor);
  void expectFinished(Engine engine, const Clock &jobs, std::string_view access,
                      std::string_view earlierAccess, const Operand &tensor) const;

  Clock issued_{};
  /// What each engine has waited for.
  std::array<Clock, engineCount> finished_{};
  std::map<std::int64_t, Clock> objects_;
  Memory hbm_{{0, {}}}, sram_{{0, {}}};
};

} // namespace atenc::runtime::hpu
