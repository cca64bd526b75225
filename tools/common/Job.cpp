#include "tools/common/Job.h"

#include "runtime/base/CpuCount.h"
#include "runtime/base/Error.h"
#include "runtime/collectives/Agreement.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <thread>

namespace atenc::tools {
namespace {

std::optional<std::int64_t> integerIn(std::string_view text) {
  std::int64_t value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() && error == std::errc() ? std::optional(value) : std::nullopt;
}

std::string withRank(std::string path, int rank) {
  for (std::size_t at = 0; (at = path.find(rankField, at)) != std::string::npos;)
    path.replace(at, rankField.size(), std::to_string(rank));
  return path;
}

} // namespace

Job::Job(const Arguments &arguments) {
  if (arguments.has("--shard") || arguments.model.find(rankField) != std::string::npos)
    ranks_ = orThrow(mpiWorld());
}

std::string Job::ownPath(std::string path) const {
  return ranks_ ? withRank(std::move(path), ranks_->rank()) : path;
}

std::vector<std::string> Job::pathsOfAllRanks(const std::string &path) const {
  if (!ranks_)
    return {path};
  std::vector<std::string> paths;
  for (int rank = 0; rank < ranks_->size(); ++rank)
    paths.push_back(withRank(path, rank));
  return paths;
}

int Job::defaultThreads() const {
  const char *text = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  std::int64_t neighbours = ranks_ && text ? integerIn(text).value_or(1) : 1;
  if (neighbours <= 1)
    return 0;
  std::int64_t cpus = std::thread::hardware_concurrency();
  cpus = std::min<std::int64_t>(cpus, runtime::cpu::cpuQuota().value_or(static_cast<int>(cpus)));
  return static_cast<int>(
      std::clamp<std::int64_t>(cpus / neighbours, 1, runtime::cpu::availableCpus()));
}

void Job::together(const std::function<void()> &work) const {
  if (!ranks_)
    return work();
  orThrow(shareStatus(*ranks_, guarded(work)));
}

bool Job::follow(bool decision) const {
  return ranks_ ? runtime::gatherIntegers(*ranks_, decision)[0] != 0 : decision;
}

std::vector<std::pair<std::string, Placement>> shardRulesOf(const Arguments &arguments) {
  std::vector<std::pair<std::string, Placement>> rules;
  for (const std::string &word : arguments.allOf("--shard")) {
    std::size_t equals = word.rfind('=');
    std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
    std::optional<std::int64_t> dim = integerIn(value);
    if (equals == 0 || (!dim && value != "replicate"))
      throw UsageError(concat("expects NAME=DIM after --shard, where DIM is a number or "
                              "'replicate', but got '",
                              word, "'"));
    rules.emplace_back(word.substr(0, equals), dim ? Placement::shard(*dim) : Placement());
  }
  return rules;
}

} // namespace atenc::tools
