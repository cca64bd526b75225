#pragma once

#include "runtime/core/Program.h"

/// The `.atenc` format, which docs/file-format.md describes. Functions throw `Error`.
namespace atenc::runtime {

/// Changes with the layout, with the meaning of the plan, and with the kernels' ABI.
inline constexpr std::uint64_t formatVersion = 1;

/// Writes the file whole or not at all. Equal programs give equal bytes. Data that nothing else
/// holds is freed as it is written, so the page cache takes over its memory.
void writeProgram(const std::filesystem::path &path, Program program, bool checksumsData = false);

/// The program's code, constants and examples are views of a copy-on-write mapping of the file.
Program readProgram(const std::filesystem::path &path);
Program parseProgram(const Blob &file);

} // namespace atenc::runtime
