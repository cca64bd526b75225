#pragma once

#include "support/Files.h"

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace atenc::importer {

/// A zip archive in memory. Entries are named without the top folder that PyTorch puts them in.
/// Methods throw `Error`.
class Zip {
public:
  explicit Zip(Blob file);

  bool contains(std::string_view name) const { return entries_.contains(name); }
  std::vector<std::string_view> names() const;

  /// The entry's bytes, aligned for any dtype and the same for every call. A stored entry is read
  /// in place, and its checksum is verified only if it has at most `verifyUpTo` bytes.
  Blob read(std::string_view name,
            std::uint64_t verifyUpTo = std::numeric_limits<std::uint64_t>::max());

private:
  struct Entry {
    std::uint64_t method = 0, checksum = 0, packedSize = 0, size = 0, offset = 0;
    bool isEncrypted = false;
    std::optional<Blob> content;
  };

  Blob unpack(std::string_view name, const Entry &entry) const;

  Blob file_;
  std::map<std::string_view, Entry> entries_;
};

} // namespace atenc::importer
