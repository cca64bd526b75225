#include "lib/targets/cpu/arch/SystemLibraries.h"

#include <dlfcn.h>
#include <link.h>

namespace atenc::cpu {

constexpr const char *vectorLibrary = "libmvec.so.1";

/// Null if the library is missing. It stays loaded, as the kernels will need it.
static void *load(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_LOCAL); }

const std::vector<std::string> &systemLibraryPaths() {
  static const std::vector<std::string> paths = [] {
    std::vector<std::string> found;
    for (const char *name : {vectorLibrary, "libm.so.6", "libc.so.6"}) {
      link_map *map = nullptr;
      void *library = load(name);
      if (library && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0)
        found.emplace_back(map->l_name);
    }
    return found;
  }();
  return paths;
}

bool hasVectorFunction(const std::string &symbol) {
  static void *const library = load(vectorLibrary);
  return library && dlsym(library, symbol.c_str());
}

} // namespace atenc::cpu
