#pragma once

#include <filesystem>
#include <string>

namespace atenc::tools {

/// Writes a graph in the DOT language, whole or not at all. For the extensions `.svg`, `.png` and
/// `.pdf`, Graphviz's `dot` makes a picture of it. Throws `Error`.
void writeDrawing(const std::filesystem::path &path, const std::string &graph);

} // namespace atenc::tools
