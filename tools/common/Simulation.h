#pragma once

#include "runtime/program/Profile.h"
#include "tools/common/CommandLine.h"

/// `atenc run` on a simulated target, whose times come from a cost model, so one run is enough.
namespace atenc::tools {

inline constexpr std::string_view simulatedTarget = "hpu-sim";

/// Throws `UsageError` for flags that contradict `--estimate`, or that `target` has no use for.
void checkSimulationFlags(const Arguments &arguments, std::string_view target);

/// What the run is to record; empty if no flag asks for anything.
std::optional<runtime::Profile> simulationProfileFor(const Arguments &arguments);

/// Prints and writes what the flags ask for.
void reportSimulation(const Arguments &arguments, const runtime::Profile &profile);

} // namespace atenc::tools
