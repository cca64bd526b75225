#include "lib/import/ModelFile.h"

#include "runtime/base/Error.h"
#include "runtime/base/FileKind.h"

namespace atenc::importer {

using runtime::FileKind;

ModelFile::ModelFile(const std::filesystem::path &path) : content(path) {
  FileKind kind = runtime::kindOf(content.head().bytes);
  isText = kind == FileKind::Text && path.extension() != ".pt2";
  if (isText || kind == FileKind::Zip)
    return;

  std::string what(runtime::describe(kind));
  constexpr std::string_view advice =
      ", which holds no graph; write one with torch.export.save(torch.export.export(model, args), "
      "path)";
  if (kind == FileKind::Compiled)
    what += ", which can only be run; use the model that it was compiled from";
  else if (kind == FileKind::Safetensors || kind == FileKind::Npy || kind == FileKind::Pickle)
    what += advice;
  fail(StatusCode::InvalidModel, path.string(), ": expects a .pt2 or .mlir file, but it is ", what);
}

} // namespace atenc::importer
