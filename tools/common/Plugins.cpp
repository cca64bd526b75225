#include "tools/common/Plugins.h"

#include "atenc/c.h"
#include "runtime/base/Error.h"

#include <dlfcn.h>
#include <filesystem>

namespace atenc::tools {

void loadPlugin(const std::string &path) {
  // `dlopen` would look for a name without a slash among the system's libraries.
  void *library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(StatusCode::Io, "cannot load the plugin: ", dlerror());
  auto *start = reinterpret_cast<decltype(&atencPlugin)>(dlsym(library, "atencPlugin"));
  if (!start)
    fail(StatusCode::InvalidArgument, path, ": expects a plugin to define atencPlugin");
  if (std::unique_ptr<AtencError, void (*)(AtencError *)> error{start(atencRegisterFunction),
                                                                atencFreeError})
    fail(StatusCode::InvalidArgument, path, ": ", error->message);
}

} // namespace atenc::tools
