#include "runtime/exec/StorageOffsets.h"

#include "runtime/base/Error.h"

namespace atenc::runtime {

void expectNoStorageOffsets(const EntryPoint &entry) {
  for (const Input &input : entry.inputs)
    if (input.storageOffset && *input.storageOffset != 0)
      fail(StatusCode::Unsupported, "unsupported storage offset: the program depends on input '",
           input.name, "' having offset ", *input.storageOffset,
           ", which only a tensor of PyTorch can have; export it with a clone of the example");
}

} // namespace atenc::runtime
