#pragma once

#include "atenc/Sharding.h"
#include "tools/common/CommandLine.h"

namespace atenc::tools {

/// This process's view of the ranks that run one command. A command that is not sharded is a
/// one-rank job, even under `mpirun`. Methods throw `Error`.
class Job {
public:
  /// A command is sharded if it has `--shard`, or a model whose path has `{rank}`.
  explicit Job(const Arguments &arguments);

  /// Null unless the command is sharded.
  const std::shared_ptr<Communicator> &ranks() const { return ranks_; }
  /// Whether this is the rank that prints and writes.
  bool leads() const { return !ranks_ || ranks_->rank() == 0; }
  /// `path`, with this rank's number for `{rank}`.
  std::string ownPath(std::string path) const;
  /// `path` with `{rank}` substituted, once for each rank.
  std::vector<std::string> pathsOfAllRanks(const std::string &path) const;
  /// This rank's share of the machine's CPUs, or 0 if it may use all that it is bound to.
  int defaultThreads() const;

  /// Runs `work`, which may not communicate. If it fails on any rank, this fails on all.
  void together(const std::function<void()> &work) const;
  /// Broadcasts rank 0's `decision` to every rank.
  bool follow(bool decision) const;

private:
  std::shared_ptr<Communicator> ranks_;
};

inline constexpr std::string_view rankField = "{rank}";

/// What `--shard` says. Throws `UsageError`.
std::vector<std::pair<std::string, Placement>> shardRulesOf(const Arguments &arguments);

} // namespace atenc::tools
