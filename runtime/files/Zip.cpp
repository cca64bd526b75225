#include "runtime/files/Zip.h"

#include "runtime/core/Memory.h"
#include "runtime/files/ByteReader.h"

#include <zlib.h>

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

Directory findDirectory(std::span<std::byte> file) {
  constexpr std::size_t endSize = 22, locatorSize = 20, longestComment = 0xffff;
  std::size_t tail = file.size() - std::min(file.size(), endSize + longestComment);
  std::size_t end = textOf(file).substr(tail).rfind("PK\5\6");
  if (end == std::string_view::npos)
    damagedFile(archive, " has no directory; the file may be cut short");
  end += tail;

  Directory directory;
  ByteReader record(file, archive, end + 10);
  directory.count = record.integer(2);
  record.take(4);
  directory.offset = record.integer(4);
  record.take(2);
  if (end < locatorSize || !textOf(file).substr(end - locatorSize).starts_with("PK\6\7"))
    return directory;

  ByteReader wide(file, archive, ByteReader(file, archive, end - locatorSize + 8).integer(8));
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

Blob allocate(std::uint64_t size) {
  std::shared_ptr<void> memory = allocateHost(static_cast<std::int64_t>(size));
  return {{static_cast<std::byte *>(memory.get()), size}, memory};
}

bool inflateInto(std::span<std::byte> packed, std::span<std::byte> content) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef *>(packed.data());
  stream.next_out = reinterpret_cast<Bytef *>(content.data());
  constexpr std::size_t largestStep = std::numeric_limits<uInt>::max();
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min(packed.size() - stream.total_in, largestStep);
    stream.avail_out = std::min(content.size() - stream.total_out, largestStep);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  bool isWhole = status == Z_STREAM_END && stream.total_out == content.size();
  inflateEnd(&stream);
  return isWhole;
}

/// Without what zip tools differ in. Empty for a folder, and for what macOS adds.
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

Zip::Zip(Blob file, std::uint64_t unpackedBytesPerByte) : file_(std::move(file)) {
  Directory directory = findDirectory(file_.bytes);
  ByteReader reader(file_.bytes, archive, directory.offset);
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
    if (!entry.isReadable())
      continue;
    constexpr std::uint64_t bestDeflateRatio = 1032;
    if (entry.packedSize > file_.bytes.size() ||
        (entry.method == stored ? entry.size != entry.packedSize
                                : entry.size / bestDeflateRatio > entry.packedSize) ||
        __builtin_add_overflow(unpacked, entry.size, &unpacked))
      damagedFile("the entry '", name, "' cannot hold ", entry.size, " bytes in ",
                  entry.packedSize);
  }
  limits::expectAtMost(limits::unpackedBytes + unpackedBytesPerByte * file_.bytes.size(),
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

Blob Zip::read(std::string_view name, std::uint64_t verifyUpTo) {
  Entry &entry = find(name);
  if (entry.content)
    return *entry.content;
  Blob content = unpack(name, entry);
  const auto *bytes = reinterpret_cast<const Bytef *>(content.bytes.data());
  if ((entry.size <= verifyUpTo || entry.method == deflated) &&
      crc32_z(0, bytes, entry.size) != entry.checksum)
    damagedFile("the entry '", name, "' does not match its checksum");
  return entry.content.emplace(std::move(content));
}

Blob Zip::unpack(std::string_view name, const Entry &entry) const {
  if (!entry.isReadable())
    fail(StatusCode::InvalidModel, "expects the entry '", name, "' to be stored or deflated, ",
         "but it is ", entry.isEncrypted ? "encrypted" : "packed in another way",
         "; unpack the archive, and pack it again with `zip -r`");
  ByteReader reader(file_.bytes, archive, entry.offset);
  expectRecord(reader, "PK\3\4");
  reader.take(22);
  std::uint64_t nameLength = reader.integer(2), extensionLength = reader.integer(2);
  reader.take(nameLength + extensionLength);
  std::span<std::byte> packed = reader.take(entry.packedSize);

  if (entry.method == stored && reinterpret_cast<std::uintptr_t>(packed.data()) % 8 == 0)
    return {packed, file_.owner};
  Blob content = allocate(entry.size);
  if (entry.method == stored)
    std::ranges::copy(packed, content.bytes.begin());
  else if (!inflateInto(packed, content.bytes))
    damagedFile("the entry '", name, "' cannot be inflated");
  return content;
}

} // namespace atenc::runtime
