#pragma once

#include "atenc/Executable.h"
#include "runtime/program/Program.h"

/// The `.atenc` format, which docs/internals/file-format.md describes. Functions throw `Error`.
namespace atenc::runtime {

/// Changes with the layout, with the meaning of the plan, and with the kernels' ABI.
inline constexpr std::uint64_t formatVersion = 2;

/// Writes the file atomically. Equal programs give equal bytes. Data with no other owner is freed
/// as it is written, so the page cache can reuse its memory.
void writeProgram(const std::filesystem::path &path, Program program,
                  const SaveOptions &options = {});

Program readProgram(const std::filesystem::path &path, const LoadOptions &options = {});
/// The program's code, constants and examples are views of `file`.
Program parseProgram(const Blob &file, bool checksData = true);

} // namespace atenc::runtime
