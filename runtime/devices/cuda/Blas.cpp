#include "runtime/devices/cuda/Blas.h"

#include <dlfcn.h>
#include <optional>

namespace atenc::runtime::cuda::blas {
namespace {

void *openLibrary() {
  // Prefer a copy that is already loaded, such as PyTorch's: it matches the driver, and the library
  // is large.
  for (int onlyIfLoaded : {RTLD_NOLOAD, 0})
    for (std::string folder : {"", "/usr/local/cuda/lib64/"})
      for (const char *name : {"libcublasLt.so.13", "libcublasLt.so.12"})
        if (void *handle = dlopen((folder + name).c_str(), RTLD_LAZY | RTLD_LOCAL | onlyIfLoaded))
          return handle;
  return nullptr;
}

std::optional<Library> readLibrary(void *handle) {
  Library library;
  bool isWhole = handle;
#define ATENC_LOAD(member, name, ...)                                                              \
  library.member =                                                                                 \
      isWhole ? reinterpret_cast<decltype(library.member)>(dlsym(handle, #name)) : nullptr;        \
  isWhole = library.member;
  ATENC_CUBLASLT_FUNCTIONS(ATENC_LOAD)
#undef ATENC_LOAD
  return isWhole ? std::optional(library) : std::nullopt;
}

} // namespace

const Library *loadLibrary() {
  static const std::optional<Library> library = readLibrary(openLibrary());
  return library ? &*library : nullptr;
}

} // namespace atenc::runtime::cuda::blas
