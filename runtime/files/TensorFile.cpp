#include "runtime/files/TensorFile.h"

#include "runtime/core/FileKind.h"
#include "runtime/files/Npy.h"
#include "runtime/files/Zip.h"
#include "support/Error.h"
#include "support/ParseFile.h"

namespace atenc::runtime {
namespace {

[[noreturn]] void refuse(std::string_view what) {
  fail(StatusCode::InvalidArgument, "expects a .safetensors, .npz or .npy file, but it is ", what);
}

NamedTensors parseNpz(const Blob &file) {
  constexpr std::string_view extension = ".npy";
  Zip zip(file);
  if (zip.enterFolderOf("archive_format"))
    refuse("a .pt2");
  if (zip.enterFolderOf("data.pkl"))
    refuse("a file from torch.save; write the tensors with safetensors.torch.save_file");
  NamedTensors tensors;
  for (std::string_view entry : zip.names()) {
    if (!entry.ends_with(extension) || entry == extension)
      refuse(concat("a zip archive that holds '", entry, "'"));
    std::string name(entry.substr(0, entry.size() - extension.size()));
    Result<Tensor> tensor = guarded([&] { return parseNpy(zip.read(entry)); });
    orThrow(tensor.status().withContext(concat("tensor '", name, "'")));
    tensors.emplace_back(name, *std::move(tensor));
  }
  return tensors;
}

} // namespace

NamedTensors parseTensorFile(const Blob &file) {
  switch (FileKind kind = kindOf(file.bytes)) {
  case FileKind::Safetensors:
    return parseSafetensors(file);
  case FileKind::Npy:
    return {{"", parseNpy(file)}};
  case FileKind::Zip:
    return parseNpz(file);
  default:
    refuse(describe(kind));
  }
}

NamedTensors readTensorFile(const std::filesystem::path &path) {
  return parseFile(path, parseTensorFile);
}

} // namespace atenc::runtime
