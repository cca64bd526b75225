#pragma once

#include "runtime/base/Error.h"
#include "runtime/base/Safepoints.h"

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace atenc::python {

/// Calls `body` without the GIL. Python's signal handlers run at its safepoints, and if one raises,
/// as that of Ctrl-C does, `body` fails there and this raises the handler's exception.
template <typename Body>
auto interruptibly(Body body) {
  std::exception_ptr raised;
  auto runHandlers = [&raised] {
    // Only the main thread runs handlers, so no other need wait for the GIL.
    if (gettid() != getpid())
      return false;
    nanobind::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0)
      raised = std::make_exception_ptr(nanobind::python_error());
    return raised != nullptr;
  };
  auto result = [&] {
    nanobind::gil_scoped_release unlocked;
    runtime::Interruptible interruptible(runHandlers);
    return guarded(body);
  }();
  if (raised)
    std::rethrow_exception(raised);
  return orThrow(std::move(result));
}

} // namespace atenc::python
