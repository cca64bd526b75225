// Kernels written by hand, so that the runtime is tested without the compiler. A task is an
// element.

#include "runtime/devices/cpu/KernelAbi.h"

#include <cstring>
#include <unistd.h>

using atenc::runtime::cpu::KernelFailure;
using std::int64_t;

#define KERNEL(name)                                                                               \
  extern "C" void name(void *const *buffers, const int64_t *sizes, int64_t begin, int64_t end,     \
                       void *shared, void *local, KernelFailure *failure)

static float *floats(void *buffer) { return static_cast<float *>(buffer); }
static int64_t *integers(void *buffer) { return static_cast<int64_t *>(buffer); }

/// (x, y, out)
KERNEL(add) {
  for (int64_t i = begin; i < end; ++i)
    floats(buffers[2])[i] = floats(buffers[0])[i] + floats(buffers[1])[i];
}

/// (table, index, out), with the table's length.
KERNEL(gather) {
  for (int64_t i = begin; i < end; ++i) {
    int64_t index = integers(buffers[1])[i];
    if (index >= 0 && index < sizes[0])
      floats(buffers[2])[i] = floats(buffers[0])[index];
    else if (!failure->check)
      *failure = {1, index, sizes[0]};
  }
}

/// (out): the launch's sizes.
KERNEL(echoSizes) {
  for (int64_t i = begin; i < end; ++i)
    integers(buffers[0])[i] = sizes[i];
}

/// (out, ...): the addresses of the other buffers.
KERNEL(echoAddresses) {
  for (int64_t i = begin; i < end; ++i)
    integers(buffers[0])[i] = reinterpret_cast<int64_t>(buffers[i + 1]);
}

/// (out): the thread that ran each task.
KERNEL(echoThread) {
  for (int64_t i = begin; i < end; ++i)
    integers(buffers[0])[i] = gettid();
}

/// (out): which of the two images this is.
KERNEL(echoImage) { *integers(buffers[0]) = IMAGE_NUMBER; }

/// (x, out), with their length. Two phases reverse x through both kinds of scratch.
KERNEL(stash) {
  std::memcpy(local, floats(buffers[0]) + begin, (end - begin) * sizeof(float));
  std::memcpy(floats(shared) + begin, local, (end - begin) * sizeof(float));
}
KERNEL(unstash) {
  for (int64_t i = begin; i < end; ++i)
    floats(buffers[1])[i] = floats(shared)[sizes[0] - 1 - i];
}
