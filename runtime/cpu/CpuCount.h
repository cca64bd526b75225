#pragma once

#include <filesystem>
#include <optional>

namespace atenc::runtime::cpu {

/// The CPUs' worth of time that this process's control groups allow it, rounded up; empty if they
/// set no limit. `root` is where `proc` and `sys` are found.
std::optional<int> cpuQuota(const std::filesystem::path &root = "/");

/// The number of threads that can run at once, given the CPU affinity and that quota.
int availableCpus();

} // namespace atenc::runtime::cpu
