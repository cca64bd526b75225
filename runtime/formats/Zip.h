#pragma once

#include "runtime/base/InputFile.h"
#include "runtime/base/InputLimits.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace atenc::runtime {

/// A zip archive. The names of its entries are only keys, and never become paths.
/// Methods throw `Error`.
class Zip {
public:
  explicit Zip(InputFile file, std::uint64_t unpackedBytesPerByte = limits::unpackedBytesPerByte);

  /// Makes the outermost folder that holds `file`, if any, the root, and drops the entries outside
  /// it. PyTorch writes one top folder, but a repacked archive may have none, or several.
  bool enterFolderOf(std::string_view file);

  bool contains(std::string_view name) const { return entries_.contains(name); }
  std::vector<std::string_view> names() const;

  /// The entry's bytes, verified against its checksum. They are in private memory, which is aligned
  /// for any dtype and shared by all calls for as long as a caller holds it.
  Blob read(std::string_view name);
  bool isInMemory(std::string_view name) { return !find(name).owner.expired(); }
  /// Like `read`, but enforces the size limit for entries that will be parsed.
  Blob readDocument(std::string_view name);

private:
  struct Entry {
    std::uint64_t method = 0, checksum = 0, packedSize = 0, size = 0, offset = 0;
    bool isEncrypted = false;
    /// Valid while `owner` is.
    std::span<std::byte> content;
    std::weak_ptr<void> owner;

    bool isReadable() const;
  };

  Entry &find(std::string_view name);
  Blob unpack(std::string_view name, const Entry &entry) const;

  InputFile file_;
  /// PyTorch can be told to write no checksums.
  bool hasChecksums_ = false;
  std::map<std::string, Entry, std::less<>> entries_;
  /// Keeps the last entry in memory, since consecutive tensors often view one storage.
  std::shared_ptr<void> latest_;
};

} // namespace atenc::runtime
