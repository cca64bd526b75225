#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace atenc::tools {

/// Writes the file whole or not at all. Throws `Error`.
void writeFile(const std::filesystem::path &path, std::string_view content);

/// The same for a graph in the DOT language. For the extensions `.svg`, `.png` and
/// `.pdf`, Graphviz's `dot` makes a picture of it.
void writeDrawing(const std::filesystem::path &path, const std::string &graph);

} // namespace atenc::tools
