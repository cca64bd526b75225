#include "runtime/formats/Zip.h"

#include "runtime/base/Memory.h"
#include "runtime/base/Pages.h"
#include "runtime/formats/ByteReader.h"

#include <libdeflate.h>

#include <algorithm>
#include <utility>

namespace atenc::runtime {
namespace {

constexpr std::string_view archive = "the zip archive";
constexpr std::uint64_t stored = 0, deflated = 8;

void expectRecord(ByteReader &reader, std::string_view magic) {
  if (reader.text(magic.size()) != magic)
    damagedFile(archive, " has no record where its directory expects one");
}

struct Directory {
  std::uint64_t count = 0, offset = 0;
};

Directory findDirectory(const InputFile &file) {
  constexpr std::uint64_t endSize = 22, locatorSize = 20, wideEndSize = 56, longestComment = 0xffff;
  constexpr std::uint64_t longestTail = locatorSize + endSize + longestComment;
  Blob tail = file.read(file.size() - std::min(file.size(), longestTail), longestTail);
  std::size_t end = textOf(tail.bytes).rfind("PK\5\6");
  if (end == std::string_view::npos)
    damagedFile(archive, " has no directory; the file may be cut short");

  Directory directory;
  ByteReader record(tail.bytes, archive, end + 10);
  directory.count = record.integer(2);
  record.take(4);
  directory.offset = record.integer(4);
  record.take(2);
  if (end < locatorSize || !textOf(tail.bytes).substr(end - locatorSize).starts_with("PK\6\7"))
    return directory;

  Blob wideEnd =
      file.read(ByteReader(tail.bytes, archive, end - locatorSize + 8).integer(8), wideEndSize);
  ByteReader wide(wideEnd.bytes, archive);
  expectRecord(wide, "PK\6\6");
  wide.take(28);
  directory.count = wide.integer(8);
  wide.take(8);
  directory.offset = wide.integer(8);
  return directory;
}

/// Replaces those of `fields` that overflowed 32 bits with their values from the zip64 extension.
void widenFields(ByteReader extensions, std::initializer_list<std::uint64_t *> fields) {
  while (extensions.remaining() >= 4) {
    bool isZip64 = extensions.integer(2) == 1;
    ByteReader values(extensions.take(extensions.integer(2)), archive);
    for (std::uint64_t *field : fields)
      if (isZip64 && *field == 0xffffffff)
        *field = values.integer(8);
  }
}

/// Empty unless `packed` inflates to exactly `size` bytes.
std::optional<Blob> inflate(const Blob &packed, std::uint64_t size) {
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor)
    throw std::bad_alloc();
  std::shared_ptr<void> memory = allocateHost(static_cast<std::int64_t>(size));
  if (libdeflate_deflate_decompress(decompressor.get(), packed.bytes.data(), packed.bytes.size(),
                                    memory.get(), size, nullptr) != LIBDEFLATE_SUCCESS)
    return std::nullopt;
  return Blob{{static_cast<std::byte *>(memory.get()), size}, memory};
}

/// Normalises `./` and backslashes. Empty for a folder, and for the metadata files that macOS adds.
std::string plainName(std::string_view written) {
  std::string name(written.substr(written.starts_with("./") ? 2 : 0));
  std::ranges::replace(name, '\\', '/');
  bool isAdded = name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
  return isAdded || name.ends_with('/') ? "" : name;
}

} // namespace

bool Zip::Entry::isReadable() const {
  return !isEncrypted && (method == stored || method == deflated);
}

Zip::Zip(InputFile file, std::uint64_t unpackedBytesPerByte) : file_(std::move(file)) {
  Directory directory = findDirectory(file_);
  Blob records = file_.read(directory.offset, file_.size());
  ByteReader reader(records.bytes, archive);
  std::uint64_t unpacked = 0;
  for (std::uint64_t i = 0; i < directory.count; ++i) {
    Entry entry;
    expectRecord(reader, "PK\1\2");
    reader.take(4);
    entry.isEncrypted = reader.integer(2) & 1;
    entry.method = reader.integer(2);
    reader.take(4);
    entry.checksum = reader.integer(4);
    entry.packedSize = reader.integer(4);
    entry.size = reader.integer(4);
    std::uint64_t nameLength = reader.integer(2), extensionLength = reader.integer(2),
                  commentLength = reader.integer(2);
    reader.take(8);
    entry.offset = reader.integer(4);
    std::string name = plainName(reader.text(nameLength));
    widenFields({reader.take(extensionLength), archive},
                {&entry.size, &entry.packedSize, &entry.offset});
    reader.take(commentLength);

    if (name.empty())
      continue;
    if (!entries_.emplace(name, entry).second)
      damagedFile(archive, " has two entries named '", name, "'");
    hasChecksums_ |= entry.checksum != 0;
    if (!entry.isReadable())
      continue;
    constexpr std::uint64_t bestDeflateRatio = 1032;
    if (entry.packedSize > file_.size() ||
        (entry.method == stored ? entry.size != entry.packedSize
                                : entry.size / bestDeflateRatio > entry.packedSize) ||
        __builtin_add_overflow(unpacked, entry.size, &unpacked))
      damagedFile("the entry '", name, "' cannot hold ", entry.size, " bytes in ",
                  entry.packedSize);
  }
  limits::expectAtMost(limits::unpackedBytes + unpackedBytesPerByte * file_.size(),
                       "unpacked bytes in a zip archive of this size", unpacked);
}

bool Zip::enterFolderOf(std::string_view file) {
  std::optional<std::string> folder;
  for (const auto &[name, entry] : entries_)
    if (std::size_t start = name.rfind('/') + 1;
        name.substr(start) == file && (!folder || start < folder->size()))
      folder = name.substr(0, start);
  if (!folder)
    return false;
  for (auto &[name, entry] : std::exchange(entries_, {}))
    if (name.starts_with(*folder))
      entries_.emplace(name.substr(folder->size()), std::move(entry));
  return true;
}

std::vector<std::string_view> Zip::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto &[name, entry] : entries_)
    names.push_back(name);
  return names;
}

Zip::Entry &Zip::find(std::string_view name) {
  auto found = entries_.find(name);
  if (found == entries_.end())
    damagedFile(archive, " has no entry '", name, "'");
  return found->second;
}

Blob Zip::readDocument(std::string_view name) {
  limits::expectAtMost(limits::documentBytes, concat("bytes in '", name, "'"), find(name).size);
  return read(name);
}

Blob Zip::read(std::string_view name) {
  Entry &entry = find(name);
  latest_ = entry.owner.lock();
  if (latest_)
    return {entry.content, latest_};
  Blob content = unpack(name, entry);
  if (hasChecksums_ && libdeflate_crc32(0, content.bytes.data(), entry.size) != entry.checksum)
    damagedFile("the entry '", name, "' does not match its checksum");
  // An empty cache can be as large as a model's weights.
  if (isAllZero(content.bytes))
    discardPages(content.bytes, content.owner);
  entry.content = content.bytes;
  entry.owner = latest_ = content.owner;
  return content;
}

Blob Zip::unpack(std::string_view name, const Entry &entry) const {
  if (!entry.isReadable())
    fail(StatusCode::InvalidModel, "expects the entry '", name, "' to be stored or deflated, ",
         "but it is ", entry.isEncrypted ? "encrypted" : "packed in another way",
         "; unpack the archive, and pack it again with `zip -r`");
  constexpr std::uint64_t headerSize = 30;
  Blob header = file_.read(entry.offset, headerSize);
  ByteReader reader(header.bytes, archive);
  expectRecord(reader, "PK\3\4");
  reader.take(22);
  std::uint64_t nameLength = reader.integer(2), extensionLength = reader.integer(2);
  Blob packed =
      file_.read(entry.offset + headerSize + nameLength + extensionLength, entry.packedSize);
  if (packed.bytes.size() != entry.packedSize)
    damagedFile(archive, " ends early");
  std::optional<Blob> content = entry.method == stored ? packed : inflate(packed, entry.size);
  if (!content)
    damagedFile("the entry '", name, "' cannot be inflated");
  return *content;
}

} // namespace atenc::runtime
