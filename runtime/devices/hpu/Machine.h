#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace atenc::runtime::hpu {

/// The numbers that the compiler plans with and the timing model counts with. `gaudi2.json` has
/// the defaults, and docs/targets.md says where each comes from.
struct Machine {
  struct Memory {
    std::int64_t bytes = 0;
    double bytesPerSecond = 0, latencySeconds = 0;
  };

  /// The overhead of launching a recipe, and of starting each job in it.
  double launchSeconds = 0, jobSeconds = 0;
  /// The granularity of memory transfers, like a cache line.
  std::int64_t lineBytes = 0;
  Memory hbm, sram;
  struct {
    double bytesPerSecond = 0, latencySeconds = 0;
  } host;
  struct {
    double bytesPerSecond = 0, minSeconds = 0;
  } dma;
  struct {
    std::int64_t arrays = 0;
    double hertz = 0;
    /// The {rows, columns} configurations that one array supports.
    std::vector<std::array<std::int64_t, 2>> shapes;
    std::int64_t depthAlignment = 0, minTileCycles = 0;
    double f32Slowdown = 0, efficiency = 0;
  } mme;
  struct {
    std::int64_t cores = 0;
    double hertz = 0;
    /// A core fetches a tensor of up to this size once, however often it reads it.
    std::int64_t localBytes = 0;
    double loopCycles = 0, divideCycles = 0, mathCycles = 0, crossLaneCycles = 0;
    double i64Slowdown = 0, gatherEfficiency = 0;
  } tpc;

  /// JSON with every parameter, from which `parse` gives this machine again.
  std::string description;

  /// Parameters that `json` leaves out keep their defaults. Throws `Error`.
  static Machine parse(std::string_view json = "{}");
  /// The default machine if `path` is empty. Throws `Error`.
  static Machine read(const std::string &path);
};

} // namespace atenc::runtime::hpu
