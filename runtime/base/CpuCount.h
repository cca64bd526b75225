#pragma once

#include <filesystem>
#include <optional>
#include <thread>

namespace atenc::runtime::cpu {

/// The CPU quota of this process's cgroups, in CPUs, rounded up; empty if they set no limit. `root`
/// is the directory that holds `proc` and `sys`.
std::optional<int> cpuQuota(const std::filesystem::path &root = "/");

/// The number of threads that can run at once, given the CPU affinity and `cpuQuota`. If OpenMP has
/// pinned the calling thread to one place (see `OMP_PLACES`), the CPUs of all places count.
int availableCpus();

/// Widens a newly started thread's affinity to all the CPUs that `availableCpus` considers.
void allowOnAllCpus(std::thread &thread);

} // namespace atenc::runtime::cpu
