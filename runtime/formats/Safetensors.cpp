#include "runtime/formats/Safetensors.h"

#include "runtime/base/Error.h"
#include "runtime/base/FileKind.h"
#include "runtime/base/InputLimits.h"
#include "runtime/base/Memory.h"
#include "runtime/base/StoredDType.h"
#include "runtime/base/Text.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

namespace atenc::runtime {
namespace {

using nlohmann::json;

/// In the order of `DType`. The format has one complex dtype.
constexpr std::array<std::string_view, 16> dtypeNames{"BOOL", "U8",   "I8",  "I16", "I32", "I64",
                                                      "F16",  "BF16", "F32", "F64", "U16", "U32",
                                                      "U64",  "",     "C64", ""};
constexpr std::string_view metadataKey = "__metadata__";
/// The format's own limit.
constexpr std::uint64_t maxHeaderBytes = 100'000'000;

DType typeNamed(const std::string &name) {
  const auto *found = std::ranges::find(dtypeNames, name);
  if (found == dtypeNames.end() || name.empty())
    fail(StatusCode::Unsupported, "unsupported dtype ", name);
  return static_cast<DType>(found - dtypeNames.begin());
}

std::vector<std::int64_t> readCounts(const json &entry, const char *key) {
  auto list = entry.find(key);
  auto isCount = [](const json &n) { return n.is_number_unsigned() && n.get<std::int64_t>() >= 0; };
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), isCount))
    fail(StatusCode::InvalidArgument, "expects '", key, "' to be a list of integers of 0 or more");
  return list->get<std::vector<std::int64_t>>();
}

/// The data of all tensors lies from `start` to the end of the file.
std::function<Tensor()> readerOf(const json &entry, const InputFile &file, std::uint64_t start) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string())
    fail(StatusCode::InvalidArgument, "expects a dtype, but there is none");
  std::vector<std::int64_t> offsets = readCounts(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1] ||
      std::cmp_greater(offsets[1], file.size() - start))
    fail(StatusCode::InvalidArgument, "the file is truncated or damaged: expects bytes ",
         listOf(offsets), " of the data, but there are ", file.size() - start);
  return [=, dtype = entry["dtype"].get<std::string>(), shape = readCounts(entry, "shape")] {
    DType type = typeNamed(dtype);
    Blob data = file.read(start + offsets[0], offsets[1] - offsets[0]);
    return denseTensorIn(data, type, shape);
  };
}

/// A name must be valid UTF-8, since the header is JSON, and not the reserved metadata key.
void expectStorable(const std::string &name) {
  using Handler = json::error_handler_t;
  auto dump = [&](Handler handler) { return json(name).dump(-1, ' ', false, handler); };
  if (name == metadataKey || dump(Handler::ignore) != dump(Handler::replace))
    fail(StatusCode::InvalidArgument, "a safetensors file cannot hold a tensor named '", name, "'");
}

} // namespace

SafetensorsFile::SafetensorsFile(const InputFile &file) {
  std::uint64_t headerBytes = 0;
  constexpr std::size_t start = sizeof headerBytes;
  Blob head = file.head();
  if (FileKind kind = kindOf(head.bytes); kind != FileKind::Safetensors)
    fail(StatusCode::InvalidArgument, "expects a safetensors file, but it is ", describe(kind));
  std::memcpy(&headerBytes, head.bytes.data(), start);
  if (headerBytes > std::min(maxHeaderBytes, file.size() - start))
    fail(StatusCode::InvalidArgument, "the file is truncated or damaged: expects a header of ",
         headerBytes, " bytes, but the file has ", file.size());
  Blob text = file.read(start, headerBytes);
  limits::checkJson(textOf(text.bytes), "the header");
  json header = json::parse(textOf(text.bytes), nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    fail(StatusCode::InvalidArgument, "the file is damaged: its header is not JSON");

  for (const auto &[name, entry] : header.items()) {
    if (name != metadataKey) {
      tensors.push_back({name, withContext(concat("tensor '", name, "'"), [&] {
                           return readerOf(entry, file, start + headerBytes);
                         })});
      continue;
    }
    for (const auto &[key, value] : entry.items())
      if (value.is_string())
        metadata.emplace(key, value);
  }
}

NamedTensors readSafetensors(const std::filesystem::path &path) {
  InputFile file(path);
  return withContext(path, [&] {
    NamedTensors tensors;
    for (const StoredTensor &stored : SafetensorsFile(file).tensors)
      tensors.emplace_back(stored.name,
                           withContext(concat("tensor '", stored.name, "'"), stored.read));
    return tensors;
  });
}

void writeSafetensors(const std::filesystem::path &path, const NamedTensors &tensors,
                      const SafetensorsFile::Metadata &metadata) {
  // The format allows no gaps, so wide elements go first to keep every tensor aligned.
  NamedTensors ordered = tensors;
  std::ranges::sort(ordered, {}, [](const auto &named) {
    return std::pair(-bytesOf(named.second.dtype()), std::string_view(named.first));
  });
  json header = json::object();
  std::int64_t offset = 0;
  for (const auto &[name, tensor] : ordered) {
    expectStorable(name);
    if (header.contains(name))
      fail(StatusCode::InvalidArgument, path.string(), ": two tensors are named '", name, "'");
    std::int64_t end = offset + tensor.numel() * bytesOf(tensor.dtype());
    // A complex dtype that the format lacks is written as pairs of reals.
    Tensor described =
        dtypeNames[static_cast<std::size_t>(tensor.dtype())].empty() ? asStored(tensor) : tensor;
    header[name] = {{"dtype", dtypeNames[static_cast<std::size_t>(described.dtype())]},
                    {"shape", described.shape()},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  if (!metadata.empty())
    header[metadataKey] = metadata;
  std::string text = header.dump();
  constexpr std::int64_t start = sizeof(std::uint64_t);
  text.resize(aligned(start + std::ssize(text)) - start, ' ');
  std::uint64_t headerBytes = text.size();

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&headerBytes, 1)));
  file.write(std::as_bytes(std::span(text)));
  for (const auto &[name, tensor] : ordered)
    file.write(memoryOf(orThrow(tensor.contiguous())));
  file.commit();
}

} // namespace atenc::runtime
