#include "runtime/core/ProgramFile.h"

#include "runtime/core/FileKind.h"
#include "runtime/core/Memory.h"
#include "runtime/core/ProgramJson.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/ParseFile.h"
#include "support/Text.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace atenc::runtime {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  std::array<char, compiledMagic.size()> magic{};
  std::uint64_t version = formatVersion;
  std::uint64_t planBytes = 0;
  std::uint64_t codeBytes = 0;
  std::uint64_t fileBytes = 0;
  std::uint64_t deviceCodeBytes = 0;
  /// 0 if the data has none.
  std::uint64_t dataChecksum = 0;
  /// Of the rest of the header, the plan and the code.
  std::uint64_t checksum = 0;
};
static_assert(sizeof(Header) == alignment);

using Bytes = std::span<const std::byte>;

std::uint64_t padded(std::uint64_t bytes) { return aligned(static_cast<std::int64_t>(bytes)); }

Bytes paddingAfter(Bytes section) {
  static constexpr std::array<std::byte, alignment> zeros{};
  return std::span(zeros).first(padded(section.size()) - section.size());
}

std::uint64_t checksumOf(const Header &header, Bytes plan, Bytes code, Bytes deviceCode) {
  Bytes fields = std::as_bytes(std::span(&header, 1)).first(offsetof(Header, checksum));
  return Fnv1a().add(fields).add(plan).add(code).add(deviceCode).value();
}

/// Never 0.
std::uint64_t dataChecksumOf(std::span<const Bytes> pieces) {
  Fnv1a hash;
  for (Bytes piece : pieces)
    hash.add(piece);
  return std::max<std::uint64_t>(hash.value(), 1);
}

Header readHeader(Bytes file) {
  if (FileKind kind = kindOf(file); kind != FileKind::Compiled)
    fail(StatusCode::InvalidModel, "expects a compiled .atenc file, but it is ", describe(kind),
         kind == FileKind::Zip ? "; compile it with `atenc compile`" : "");
  Header header;
  if (file.size() < sizeof header)
    fail(StatusCode::InvalidModel, "the file is truncated: it ends inside its header");
  std::memcpy(&header, file.data(), sizeof header);
  if (header.version != formatVersion)
    fail(StatusCode::Unsupported, "unsupported format version ", header.version,
         ": this runtime reads version ", formatVersion, "; compile the model again",
         header.version > formatVersion ? ", or use a newer atenc" : "");
  if (header.fileBytes != file.size())
    fail(StatusCode::InvalidModel, "the file is ",
         file.size() < header.fileBytes ? "truncated" : "damaged", ": expects ", header.fileBytes,
         " bytes, but there are ", file.size());
  if (std::max({header.planBytes, header.codeBytes, header.deviceCodeBytes}) > file.size() ||
      sizeof header + padded(header.planBytes) + padded(header.codeBytes) +
              padded(header.deviceCodeBytes) >
          file.size())
    fail(StatusCode::InvalidModel, "the file is damaged: its plan and code do not fit in it");
  return header;
}

} // namespace

Program parseProgram(const Blob &file) {
  Header header = readHeader(file.bytes);
  std::span<std::byte> rest = file.bytes.subspan(sizeof header);
  auto take = [&](std::uint64_t bytes) {
    return std::exchange(rest, rest.subspan(padded(bytes))).first(bytes);
  };
  std::span<std::byte> plan = take(header.planBytes);
  std::span<std::byte> code = take(header.codeBytes);
  std::span<std::byte> deviceCode = take(header.deviceCodeBytes);
  if (checksumOf(header, plan, code, deviceCode) != header.checksum)
    fail(StatusCode::InvalidModel, "the file is damaged: its checksum does not match");
  if (header.dataChecksum && dataChecksumOf(std::array{Bytes(rest)}) != header.dataChecksum)
    fail(StatusCode::InvalidModel, "the file is damaged: its weights do not match their checksum");
  Program program = decodeProgram(textOf(plan), {rest, file.owner});
  program.code.image = {code, file.owner};
  program.deviceCode.image = {deviceCode, file.owner};
  return program;
}

void writeProgram(const std::filesystem::path &path, Program program, bool checksumsData) {
  EncodedProgram encoded = encodeProgram(program);
  Bytes plan = std::as_bytes(std::span(encoded.plan)), code = program.code.image.bytes;
  Bytes deviceCode = program.deviceCode.image.bytes;
  Header header{
      .planBytes = plan.size(), .codeBytes = code.size(), .deviceCodeBytes = deviceCode.size()};
  std::ranges::copy(compiledMagic, header.magic.begin());

  std::array front{Bytes(std::as_bytes(std::span(&header, 1))), plan, code, deviceCode};
  for (Bytes section : front)
    header.fileBytes += padded(section.size());
  std::vector<Bytes> data;
  for (const Blob &blob : encoded.data) {
    header.fileBytes += padded(blob.bytes.size());
    data.insert(data.end(), {blob.bytes, paddingAfter(blob.bytes)});
  }
  if (checksumsData)
    header.dataChecksum = dataChecksumOf(data);
  header.checksum = checksumOf(header, plan, code, deviceCode);

  AtomicFile file(path);
  auto write = [&](Bytes section) {
    file.write(section);
    file.write(paddingAfter(section));
  };
  std::ranges::for_each(front, write);
  // Each weight is freed as soon as it is written.
  program = {};
  for (Blob &blob : encoded.data)
    write(std::exchange(blob, {}).bytes);
  file.commit();
}

Program readProgram(const std::filesystem::path &path) { return parseFile(path, parseProgram); }

} // namespace atenc::runtime
