#pragma once

#include "atenc/Tensor.h"

#include <nanobind/nanobind.h>

#include <string>

/// Tensors to and from DLPack capsules, without copying. Both directions need the GIL.
namespace atenc::python {

/// A view of the tensor in `capsule`, which is not consumed and must outlive the view. Throws
/// `Error`, with `name` as the input's name.
Tensor borrowCapsule(nanobind::handle capsule, const std::string &name);

/// As `borrowCapsule`, but it consumes the capsule, and the result owns the memory.
Tensor consumeCapsule(nanobind::handle capsule, const std::string &name);

/// A capsule that keeps `tensor` alive for as long as its consumer needs it.
nanobind::object intoCapsule(Tensor tensor);

} // namespace atenc::python
