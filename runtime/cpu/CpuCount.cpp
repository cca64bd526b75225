#include "runtime/cpu/CpuCount.h"

#include <algorithm>
#include <climits>
#include <fstream>
#include <sched.h>
#include <thread>

namespace atenc::runtime::cpu {
namespace {

namespace fs = std::filesystem;

/// The limit that one group sets, in either version's files; `INT_MAX` if it sets none.
int quotaOf(const fs::path &group) {
  std::int64_t quota = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return INT_MAX;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, INT_MAX));
}

} // namespace

std::optional<int> cpuQuota(const fs::path &root) {
  int lowest = INT_MAX;
  // Each line is `id:controllers:path`; version 2 names no controllers.
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // Every ancestor limits us too, and a container sees its own group at the top.
    fs::path group = root / "sys/fs/cgroup" / controllers;
    lowest = std::min(lowest, quotaOf(group));
    for (const fs::path &part : fs::path(path).relative_path())
      lowest = std::min(lowest, quotaOf(group /= part));
  }
  return lowest == INT_MAX ? std::nullopt : std::optional(lowest);
}

int availableCpus() {
  cpu_set_t allowed;
  int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                  ? CPU_COUNT(&allowed)
                  : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(count, cpuQuota().value_or(INT_MAX)));
}

} // namespace atenc::runtime::cpu
