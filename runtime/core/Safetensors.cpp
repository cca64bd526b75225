#include "runtime/core/Safetensors.h"

#include "runtime/core/FileKind.h"
#include "runtime/core/Memory.h"
#include "runtime/core/StridedCopy.h"
#include "support/Error.h"
#include "support/InputLimits.h"
#include "support/ParseFile.h"
#include "support/Text.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

namespace atenc::runtime {
namespace {

using nlohmann::json;

/// In the order of `DType`.
constexpr std::array<std::string_view, 10> dtypeNames{"BOOL", "U8",  "I8",   "I16", "I32",
                                                      "I64",  "F16", "BF16", "F32", "F64"};
constexpr std::string_view metadataKey = "__metadata__";
/// The format's own limit.
constexpr std::uint64_t maxHeaderBytes = 100'000'000;

DType readDType(const std::string &name) {
  const auto *found = std::ranges::find(dtypeNames, name);
  if (found == dtypeNames.end())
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

Tensor readTensor(const json &entry, const Blob &data) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string())
    fail(StatusCode::InvalidArgument, "expects a dtype, but there is none");
  DType dtype = readDType(entry["dtype"].get<std::string>());
  std::vector<std::int64_t> offsets = readCounts(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > std::ssize(data.bytes))
    fail(StatusCode::InvalidArgument, "the file is truncated or damaged: expects bytes ",
         listOf(offsets), " of the data, but there are ", data.bytes.size());
  return denseTensorIn({data.bytes.subspan(offsets[0], offsets[1] - offsets[0]), data.owner}, dtype,
                       readCounts(entry, "shape"));
}

/// The header is JSON, in which one key is taken.
void expectStorable(const std::string &name) {
  using Handler = json::error_handler_t;
  auto dump = [&](Handler handler) { return json(name).dump(-1, ' ', false, handler); };
  if (name == metadataKey || dump(Handler::ignore) != dump(Handler::replace))
    fail(StatusCode::InvalidArgument, "a safetensors file cannot hold a tensor named '", name, "'");
}

} // namespace

Tensor denseTensorIn(const Blob &data, DType dtype, std::vector<std::int64_t> shape) {
  limits::expectAtMost(limits::rank, "dimensions in a tensor", shape.size());
  // An empty blob may have no address.
  static std::byte nothing;
  Tensor tensor = orThrow(Tensor::view(data.bytes.empty() ? &nothing : data.bytes.data(), dtype,
                                       std::move(shape), {}, data.owner));
  if (memoryOf(tensor).size() != data.bytes.size())
    fail(StatusCode::InvalidArgument, "expects ", memoryOf(tensor).size(), " bytes for ",
         nameOf(dtype), listOf(tensor.shape()), ", but there are ", data.bytes.size());
  if (reinterpret_cast<std::uintptr_t>(tensor.data()) % bytesOf(dtype) == 0)
    return tensor;
  Tensor copy = orThrow(Tensor::empty(dtype, tensor.shape()));
  copyStrided(tensor, copy);
  return copy;
}

NamedTensors parseSafetensors(const Blob &file) {
  std::uint64_t headerBytes = 0;
  constexpr std::size_t start = sizeof headerBytes;
  if (FileKind kind = kindOf(file.bytes); kind != FileKind::Safetensors)
    fail(StatusCode::InvalidArgument, "expects a safetensors file, but it is ", describe(kind));
  std::memcpy(&headerBytes, file.bytes.data(), start);
  if (headerBytes > std::min(maxHeaderBytes, file.bytes.size() - start))
    fail(StatusCode::InvalidArgument, "the file is truncated or damaged: expects a header of ",
         headerBytes, " bytes, but the file has ", file.bytes.size());
  std::string_view text = textOf(file.bytes).substr(start, headerBytes);
  limits::checkJson(text, "the header");
  json header = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object())
    fail(StatusCode::InvalidArgument, "the file is damaged: its header is not JSON");

  Blob data{file.bytes.subspan(start + headerBytes), file.owner};
  NamedTensors tensors;
  for (auto entry = header.begin(); entry != header.end(); ++entry) {
    if (entry.key() == metadataKey)
      continue;
    Result<Tensor> tensor = guarded([&] { return readTensor(*entry, data); });
    orThrow(tensor.status().withContext(concat("tensor '", entry.key(), "'")));
    tensors.emplace_back(entry.key(), *std::move(tensor));
  }
  return tensors;
}

NamedTensors readSafetensors(const std::filesystem::path &path) {
  return parseFile(path, parseSafetensors);
}

void writeSafetensors(const std::filesystem::path &path, const NamedTensors &tensors) {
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
    header[name] = {{"dtype", dtypeNames[static_cast<std::size_t>(tensor.dtype())]},
                    {"shape", tensor.shape()},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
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
