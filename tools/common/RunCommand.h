#pragma once

#include "atenc/Executable.h"
#include "tools/common/CommandLine.h"

namespace atenc::tools {

/// The value of `--target`, if it is given. Throws `UsageError` if there is no such target.
std::optional<std::string> targetOf(const Arguments &arguments);

/// Loads the `.atenc` file that the arguments name, which must be for any `--target` they give.
Executable loadCompiled(const Arguments &arguments);

/// The command that runs what `load` gives. Its examples show `exampleModel`.
Command runCommand(std::string name, const std::string &exampleModel,
                   std::function<Executable(const Arguments &)> load);

} // namespace atenc::tools
