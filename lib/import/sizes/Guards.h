#pragma once

#include "lib/import/sizes/Symbols.h"

namespace atenc::importer {

/// Checks `condition` when the program runs, in the current scope, unless it is proved.
void assertAtRunTime(const SymInt &condition, const std::string &message);

/// Builds the checks of what the export assumed of its inputs, beyond their types.
void importGuards(const ExportedProgram &program, Symbols &symbols, aten::FunctionState &state);

} // namespace atenc::importer
