#pragma once

#include "runtime/program/Program.h"

#include <nanobind/nanobind.h>

#include <map>
#include <string>
#include <vector>

namespace atenc::python {

/// A module's weights during a compile, which reads them where they lie. Most are packed or folded
/// into memory of the program's own, so only the rest need be copied, at the end.
class LentWeights {
public:
  using Tensors = std::map<std::string, Tensor, std::less<>>;

  /// The tensors of a `Weights` of python/atenc/export/_weights.py, which must outlive this. One
  /// that is the module's has no owner. Needs the GIL.
  Tensors add(nanobind::handle weights);

  /// Gives `program` copies of its constants that are the module's memory. Those that overlap
  /// still do. With `keepStorages`, whole storages are copied, and the constants view those.
  void copyInto(runtime::Program &program, bool keepStorages);

  /// A DLPack capsule for each copy of a storage, in the order of `add`; none without
  /// `keepStorages`. Needs the GIL.
  nanobind::list keptStorages() const;

private:
  std::vector<Blob> storages_;
};

} // namespace atenc::python
