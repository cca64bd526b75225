#include "dialects/aten/Warnings.h"

#include "dialects/aten/Diagnostics.h"
#include "runtime/base/Text.h"

namespace atenc::aten {

std::string afterSource(mlir::Operation *op, const std::string &message) {
  std::string source = originOf(op).source;
  return source.empty() ? message : concat(withoutFolders(source), ": ", message);
}

std::string nameWithSource(mlir::Operation *op) {
  auto [name, source] = originOf(op);
  return source.empty() ? name : concat(name, " (", withoutFolders(source), ")");
}

} // namespace atenc::aten
