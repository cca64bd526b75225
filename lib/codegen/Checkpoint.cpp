#include "lib/codegen/Checkpoint.h"

#include "runtime/base/Error.h"
#include "runtime/base/Safepoints.h"

#include <sys/mman.h>

namespace atenc::codegen {

/// Several times what a pass, the code generation of a kernel or the linker allocates.
constexpr std::int64_t stepBytes = 48 << 20;

bool canSpare(std::int64_t bytes) {
  // Untouched pages use no physical memory, but count against `ulimit -v` and `ulimit -d`.
  void *probe = mmap(nullptr, bytes + stepBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (probe == MAP_FAILED)
    return false;
  munmap(probe, bytes + stepBytes);
  return true;
}

void checkpoint() {
  runtime::safepoint();
  if (!canSpare(0))
    fail(StatusCode::OutOfMemory, "out of memory: compiling needs ", stepBytes >> 20,
         " MiB to work in, and the process's limit leaves less");
}

} // namespace atenc::codegen
