#include "runtime/formats/TensorFile.h"

#include "runtime/base/FileKind.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/Safetensors.h"
#include "runtime/formats/TorchSave.h"

namespace atenc::runtime {
namespace {

[[noreturn]] void refuse(std::string_view what) {
  fail(StatusCode::InvalidArgument,
       "expects a .safetensors, .npz or .npy file, or one from torch.save, but it is ", what);
}

StoredTensors listArchive(const InputFile &file) {
  constexpr std::string_view extension = ".npy";
  auto zip = std::make_shared<Zip>(file);
  if (zip->enterFolderOf("archive_format"))
    refuse("a .pt2");
  if (zip->enterFolderOf("data.pkl"))
    return listTorchSave(std::move(*zip));
  StoredTensors tensors;
  for (std::string_view entry : zip->names()) {
    if (!entry.ends_with(extension) || entry == extension)
      refuse(concat("a zip archive that holds '", entry, "'"));
    tensors.push_back({std::string(entry.substr(0, entry.size() - extension.size())),
                       [zip, entry] { return parseNpy(zip->read(entry)); }});
  }
  return tensors;
}

} // namespace

StoredTensors listTensorFile(const InputFile &file) {
  switch (FileKind kind = kindOf(file.head().bytes)) {
  case FileKind::Safetensors:
    return SafetensorsFile(file).tensors;
  case FileKind::Npy:
    return {{"", [array = parseNpy(file.readAll())] { return array; }}};
  case FileKind::Zip:
    return listArchive(file);
  case FileKind::Pickle:
    refuse(concat(describe(kind), "; load it, and write it again with torch.save"));
  default:
    refuse(describe(kind));
  }
}

} // namespace atenc::runtime
