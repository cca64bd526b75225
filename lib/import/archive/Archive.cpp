#include "lib/import/archive/Archive.h"

#include "dialects/aten/Diagnostics.h"
#include "lib/import/Errors.h"
#include "lib/import/archive/SampleInputs.h"
#include "runtime/base/Text.h"
#include "runtime/formats/TorchSave.h"

#include <llvm/Support/InterleavedRange.h>

using llvm::StringRef;

namespace atenc::importer {
namespace {

using runtime::Zip;

[[noreturn]] void refuseOldFormat() {
  aten::unsupported("a .pt2 from PyTorch 2.8 or older; load it with torch.export.load, and save ",
                    "it again with PyTorch 2.9 or newer");
}

[[noreturn]] void explainOtherArchive(Zip &zip) {
  if (zip.enterFolderOf("serialized_exported_program.json"))
    refuseOldFormat();
  std::vector<std::string_view> names = zip.names();
  if (auto model = llvm::find_if(names, [](auto name) { return name.ends_with(".pt2"); });
      model != names.end())
    fail(StatusCode::InvalidModel, "expects an exported program, but it is a zip archive that ",
         "holds '", *model, "'; unpack it first");
  auto isArray = [](std::string_view name) { return name.ends_with(".npy"); };
  auto isCompiled = [](std::string_view name) { return name.starts_with("data/aotinductor/"); };
  const char *what = "a zip archive with no exported program in it";
  if (llvm::any_of(names, isCompiled))
    what = "an AOTInductor package, which holds compiled code and no graph";
  else if (llvm::any_of(names, isArray))
    what = "an .npz file, which holds no graph";
  else if (zip.enterFolderOf("constants.pkl"))
    what = "a TorchScript archive";
  else if (zip.enterFolderOf("data.pkl"))
    what = "a checkpoint from torch.save, which holds no graph";
  fail(StatusCode::InvalidModel, "expects an exported program, but it is ", what,
       "; write one with torch.export.save(torch.export.export(model, args), path)");
}

std::string findProgram(Zip &zip) {
  zip.enterFolderOf("archive_format");
  std::vector<StringRef> programs;
  for (StringRef name : zip.names())
    if (name.consume_front("models/") && name.consume_back(".json"))
      programs.push_back(name);
  if (programs.empty())
    explainOtherArchive(zip);
  if (programs.size() > 1 && !llvm::is_contained(programs, "model"))
    aten::unsupported("an archive of several programs (", llvm::join(programs, ", "),
                      "); save one of them with torch.export.save");
  std::string name = programs.size() > 1 ? "model" : programs.front().str();
  if (zip.contains("data/weights/" + name + ".pt"))
    refuseOldFormat();
  if (zip.contains("byteorder") && textOf(zip.readDocument("byteorder").bytes) != "little")
    aten::unsupported("an archive from a big-endian machine");
  return name;
}

std::vector<std::int64_t> constantsIn(Json list) {
  std::vector<std::int64_t> values;
  for (Json value : list.elements())
    values.push_back(value["as_int"].integer());
  return values;
}

} // namespace

Archive::Archive(runtime::InputFile file)
    : zip_(std::move(file)), name_(findProgram(zip_)),
      program_(textOf(zip_.readDocument("models/" + name_ + ".json").bytes)) {
  for (std::string_view kind : {"weights", "constants"}) {
    std::string folder = concat("data/", kind, "/");
    std::string config = concat(folder, name_, "_", kind, "_config.json");
    if (zip_.contains(config))
      weightFolders_.push_back(
          {folder, {textOf(zip_.readDocument(config).bytes), "the list of weights"}});
  }
}

Archive::Place Archive::locate(std::string_view key) const {
  llvm::SmallVector<StringRef> attributes;
  for (StringRef outer = key;;) {
    for (const WeightFolder &folder : weightFolders_) {
      Json entry = folder.config.root()["config"].find(outer);
      if (!entry)
        continue;
      bool isPickled = entry["use_pickle"].boolean();
      if (isPickled && attributes.empty())
        aten::unsupported("a pickled weight, such as a tensor subclass that an op takes whole");
      if (!isPickled && !attributes.empty())
        break;
      return {concat(folder.path, entry["path_name"].string()), entry["tensor_meta"], attributes};
    }
    if (!outer.contains('.'))
      damaged("the archive does not hold it");
    attributes.insert(attributes.begin(), outer.rsplit('.').second);
    outer = outer.rsplit('.').first;
  }
}

Tensor Archive::readInnerTensor(const Place &place) {
  auto file = runtime::TorchSave::nestedIn(zip_.read(place.entry));
  const runtime::Pickled *value = &file.root();
  for (StringRef attribute : place.attributes)
    value = &runtime::TorchSave::attributeOf(*value, attribute);
  return file.tensorOf(*value, /*takesFloat8=*/true);
}

std::optional<Tensor> Archive::weight(std::string_view key, bool mayRead) {
  Place place = locate(key);
  if (!mayRead && !zip_.isInMemory(place.entry))
    return std::nullopt;
  if (!place.attributes.empty())
    return readInnerTensor(place);
  Json type = place.type;
  std::vector<std::int64_t> shape = constantsIn(type["sizes"]);
  Blob storage = zip_.read(place.entry);
  if (storage.bytes.empty() && !llvm::is_contained(shape, 0))
    return std::nullopt;
  return runtime::viewOfStorage(storage, storedDTypeOf(type["dtype"]), std::move(shape),
                                constantsIn(type["strides"]),
                                type["storage_offset"]["as_int"].integer());
}

std::string Archive::identityOf(std::string_view key) const {
  auto [entry, type, attributes] = locate(key);
  auto listOf = [&](const char *field) {
    return llvm::interleaved_array(constantsIn(type[field])).str();
  };
  return concat(type["dtype"].integer(), listOf("sizes"), listOf("strides"),
                type["storage_offset"]["as_int"].integer(), " ", llvm::join(attributes, "."), " ",
                entry);
}

std::vector<Tensor> Archive::exampleInputs() {
  std::string entry = "data/sample_inputs/" + name_ + ".pt";
  if (!zip_.contains(entry))
    return {};
  return inContext([] { return "the example inputs"; },
                   [&] { return readSampleInputs(zip_.read(entry), program_); });
}

} // namespace atenc::importer
