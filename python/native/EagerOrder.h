#pragma once

#include <nanobind/nanobind.h>

namespace atenc::python {

/// Adds the functions through which Python's tracing asks how eager lays out an op's results.
void defineEagerOrder(nanobind::module_ &module);

} // namespace atenc::python
