#include "tools/common/Simulation.h"

#include "runtime/base/Error.h"
#include "tools/common/Destinations.h"
#include "tools/common/Timing.h"

#include <algorithm>
#include <iostream>

namespace atenc::tools {

void checkSimulationFlags(const Arguments &arguments, std::string_view target) {
  for (const char *flag : {"--estimate", "--trace"})
    if (arguments.has(flag) && target != simulatedTarget)
      throw UsageError(concat(flag, " needs the target ", simulatedTarget, ", but it is ", target));
  for (const char *flag : {"--outputs", "--expect", "--bench"})
    if (arguments.has(flag) && arguments.has("--estimate"))
      throw UsageError(concat(flag, " needs a run with data, which --estimate does not make"));
}

std::optional<runtime::Profile> simulationProfileFor(const Arguments &arguments) {
  if (std::ranges::none_of(std::array{"--estimate", "--trace", "--profile", "--bench"},
                           [&](const char *flag) { return arguments.has(flag); }))
    return std::nullopt;
  runtime::Profile profile{.estimateOnly = arguments.has("--estimate")};
  if (arguments.has("--trace"))
    profile.trace.emplace();
  return profile;
}

void reportSimulation(const Arguments &arguments, const runtime::Profile &profile) {
  if (arguments.has("--profile") || arguments.has("--estimate"))
    printDeviceUse(profile, /*runs=*/1);
  else if (arguments.has("--bench"))
    std::cout << profile.deviceReport.substr(0, profile.deviceReport.find('\n') + 1);
  if (arguments.has("--profile"))
    printCollectives(profile, /*runs=*/1);
  if (std::optional<std::string> path = destinationOf(arguments, "--trace"))
    writeFile(*path, *profile.trace);
}

} // namespace atenc::tools
