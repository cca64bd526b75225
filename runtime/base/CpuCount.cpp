#include "runtime/base/CpuCount.h"

#include <algorithm>
#include <climits>
#include <dlfcn.h>
#include <fstream>
#include <pthread.h>
#include <sched.h>
#include <vector>

namespace atenc::runtime::cpu {
namespace {

namespace fs = std::filesystem;

/// One cgroup's quota in CPUs, from the v2 or the v1 files; `INT_MAX` if it sets none.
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

/// The sets of CPUs to which the process's OpenMP runtime binds threads; none if it binds none.
std::vector<cpu_set_t> openMpPlaces() {
  auto binding = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_proc_bind"));
  auto count = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_num_places"));
  auto sizeOf = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"));
  auto list = reinterpret_cast<void (*)(int, int *)>(dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids"));
  if (!binding || !count || !sizeOf || !list || !binding())
    return {};
  std::vector<cpu_set_t> places(count());
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cpus(sizeOf(place));
    list(place, cpus.data());
    for (int cpu : cpus)
      CPU_SET(cpu, &places[place]);
  }
  return places;
}

/// Under `OMP_PROC_BIND`, OpenMP narrows the main thread's affinity to one place as it starts, and
/// new threads inherit that. Only its list of places still says what the process was given.
std::optional<cpu_set_t> allowedCpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return std::nullopt;
  std::vector<cpu_set_t> places = openMpPlaces();
  if (std::ranges::any_of(places, [&](const cpu_set_t &x) { return CPU_EQUAL(&x, &allowed); }))
    for (const cpu_set_t &place : places)
      CPU_OR(&allowed, &allowed, &place);
  return allowed;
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
    // The quotas of all ancestor cgroups apply too, and a container sees its own at the root.
    fs::path group = root / "sys/fs/cgroup" / controllers;
    lowest = std::min(lowest, quotaOf(group));
    for (const fs::path &part : fs::path(path).relative_path())
      lowest = std::min(lowest, quotaOf(group /= part));
  }
  return lowest == INT_MAX ? std::nullopt : std::optional(lowest);
}

int availableCpus() {
  std::optional<cpu_set_t> allowed = allowedCpus();
  int count =
      allowed ? CPU_COUNT(&*allowed) : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(count, cpuQuota().value_or(INT_MAX)));
}

void allowOnAllCpus(std::thread &thread) {
  if (std::optional<cpu_set_t> allowed = allowedCpus())
    pthread_setaffinity_np(thread.native_handle(), sizeof *allowed, &*allowed);
}

} // namespace atenc::runtime::cpu
