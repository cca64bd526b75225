#pragma once

#include "lib/import/archive/ExportedProgram.h"

namespace atenc::importer {

/// Whether a user's input is an argument of @main, as opposed to a constant that only Python sees.
inline bool isArgument(const Item &input) {
  return !input.name.empty() || input.kind == Item::Kind::Int || input.kind == Item::Kind::Bool;
}

/// Whether a user's output is a result of @main, as opposed to None or a string.
inline bool isResult(const Item &output) { return !output.name.empty() || output.isNumber(); }

/// A literal that is None, a number or a string, as Python's `json` module writes it.
std::string literalText(const Item &literal);

/// The value of `aten::attr::callSignature`.
std::string callSignatureOf(const ExportedProgram &program);

} // namespace atenc::importer
