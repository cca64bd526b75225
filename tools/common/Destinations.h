#pragma once

#include "tools/common/CommandLine.h"

#include <filesystem>
#include <string_view>

/// The files that a command writes.
namespace atenc::tools {

inline constexpr std::string_view standardOutput = "/dev/stdout";

/// The path after `flag`. Every way to name standard output, `-` among them, gives
/// `standardOutput`.
std::optional<std::string> destinationOf(const Arguments &arguments, const std::string &flag);

/// Throws `UsageError` if the command would write over a file that it reads, or twice to one file.
/// `implied` is a file that it writes although no flag names it.
void checkDestinations(const Arguments &arguments,
                       const std::optional<std::filesystem::path> &implied = std::nullopt);

/// If `flag` sends data to standard output, what the command prints goes to standard error from now
/// on. Throws `UsageError` if the data is binary and would reach a terminal.
void reserveStandardOutput(const Arguments &arguments, const std::string &flag, bool isBinary);

/// Writes the file whole or not at all. Throws `Error`.
void writeFile(const std::filesystem::path &path, std::string_view content);

} // namespace atenc::tools
