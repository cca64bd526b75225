#pragma once

#include <filesystem>
#include <optional>
#include <thread>

namespace atenc::runtime::cpu {

/// The CPUs' worth of time that this process's control groups allow it, rounded up; empty if they
/// set no limit. `root` is where `proc` and `sys` are found.
std::optional<int> cpuQuota(const std::filesystem::path &root = "/");

/// The number of threads that can run at once, given the CPU affinity and that quota. Where OpenMP
/// has bound the calling thread to one of its places, the CPUs of all places count.
int availableCpus();

/// Lets a thread that the calling one has just started run on all of those CPUs.
void allowOnAllCpus(std::thread &thread);

} // namespace atenc::runtime::cpu
