#pragma once

#include <string>

namespace atenc::tools {

/// Loads the shared library at `path`, whose `atencPlugin` registers custom ops. Throws `Error`.
void loadPlugin(const std::string &path);

} // namespace atenc::tools
