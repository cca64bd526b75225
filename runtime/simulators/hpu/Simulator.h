#pragma once

#include "runtime/simulators/hpu/Hbm.h"
#include "runtime/simulators/hpu/Timeline.h"

namespace atenc::runtime::hpu {

struct LoadedRecipe {
  const Machine &machine;
  const std::vector<VectorProgram> &programs;
  const Recipe &recipe;
};

/// One launch of a recipe. Jobs execute one at a time, in the order of their commands.
class Simulator {
public:
  /// If `withData` is false, jobs are checked and costed, but not executed.
  Simulator(const LoadedRecipe &loaded, const PhaseCall &call, Hbm &hbm, bool withData);

  /// Stops at the first check that fails. Throws `Error` for what the hardware would refuse.
  std::optional<FailedCheck> run(Timeline *timeline) &&;

private:
  void evaluateFormulas();
  std::vector<std::int64_t> valuesOf(const std::vector<FormulaId> &formulas) const;
  Operand locate(const Descriptor &descriptor);

  void execute(const std::vector<Command> &commands);
  void execute(const Job &job);
  void execute(const Signal &signal);
  void execute(const Wait &wait);
  void execute(const Repeat &repeat);
  Cost perform(const Job &job, const Operands &tensors);

  const Machine &machine_;
  const LoadedRecipe &loaded_;
  const PhaseCall &call_;
  Hbm &hbm_;
  /// Null unless `withData`.
  std::shared_ptr<void> sram_;
  std::int64_t sramInUse_ = 0;

  std::vector<std::int64_t> values_;
  std::array<std::int64_t, maxNesting> turns_{};
  std::size_t depth_ = 0;
  Ordering ordering_;
  std::vector<TimedJob> jobs_;
  std::optional<FailedCheck> failure_;
};

} // namespace atenc::runtime::hpu
