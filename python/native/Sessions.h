#pragma once

#include "atenc/Executable.h"
#include "runtime/program/Program.h"

#include <nanobind/nanobind.h>

namespace atenc::python {

/// Whether a call may be refused for its inputs' strides, offsets or sharing of memory.
bool mayRefuseLayouts(const runtime::EntryPoint &entry);

/// An `Entry` for each of the executable's.
nanobind::list entriesOf(const Executable &executable);

/// Defines the classes `Entry` and `Session`.
void defineSessions(nanobind::module_ &module);

} // namespace atenc::python
