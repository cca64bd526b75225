#pragma once

#include "atenc/Functions.h"
#include "runtime/program/Program.h"

namespace atenc::runtime {

/// The custom op that was last registered as `name`, or null.
std::shared_ptr<const Function> findFunction(const std::string &name);

/// The custom ops that `program` calls and that are not registered, with commas between them.
std::string missingFunctionsOf(const Program &program);

/// Throws `Error`, with their names, if there are any.
void expectFunctions(const Program &program);

} // namespace atenc::runtime
