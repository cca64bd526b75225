#pragma once

#include "runtime/collectives/Agreement.h"
#include "runtime/exec/Interpreter.h"

namespace atenc::runtime {

/// One rank's run of a sharded plan. It stays in step with the other ranks even if it fails.
///
/// A rank that has failed skips its kernels, and joins the remaining collectives with zeros. Ranks
/// exchange their status only where carrying on would be unsafe: around a step with a
/// data-dependent size or branch, and before a result reaches the caller. So a run with static
/// sizes costs one small exchange beyond its collectives.
class Lockstep {
public:
  Lockstep(Interpreter &interpreter, Communicator &communicator, Profile *profile)
      : interpreter_(interpreter), plan_(interpreter.plan_), communicator_(communicator),
        profile_(profile) {}

  /// As `LoadedProgram::run`.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions &options,
                          const Status &refusal) &&;

private:
  /// Runs rank-local `work` and records its failure, unless this rank has already failed.
  template <typename Work>
  void attempt(Work work);
  void agreeOn(const Digest &digest, std::string_view subject);
  void agreeOnBoundSizes();
  void join(const CollectiveStep &step);

  Interpreter &interpreter_;
  const Plan &plan_;
  Communicator &communicator_;
  Profile *profile_;
  Status status_;
  /// The number of collectives that this rank completed before it failed.
  std::int64_t progress_ = 0;
};

/// Hashes everything in a sharded program that must match across ranks for them to stay in step.
Digest digestOf(const EntryPoint &entry);

} // namespace atenc::runtime
