#pragma once

#include "runtime/devices/hpu/Recipe.h"
#include "runtime/simulators/hpu/Operand.h"

#include <map>

namespace atenc::runtime::hpu {

/// For each engine, a number of its jobs in one recipe, counted from the first.
using Clock = std::array<std::size_t, engineCount>;

/// Follows the commands of one recipe with vector clocks, and so finds jobs that could race on
/// hardware, although the simulator runs one after the other. A tensor counts with its gaps.
class Ordering {
public:
  void signal(Engine engine, std::int64_t object);
  void wait(Engine engine, std::int64_t object);

  /// Adds a job, and gives the jobs that must have finished before it starts. Throws `Error` if an
  /// earlier one that touches the same bytes is not among them.
  Clock issue(Engine engine, const Operands &tensors);

private:
  /// The latest jobs that touched a stretch of memory.
  struct Uses {
    Clock writes{}, reads{};
  };
  /// By the address where each stretch starts; it ends where the next does.
  using Memory = std::map<std::uint64_t, Uses>;

  /// Splits stretches so that some cover exactly `tensor`, and gives those.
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
