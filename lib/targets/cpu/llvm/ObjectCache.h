#pragma once

#include "llvm/ADT/StringRef.h"

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace atenc::cpu {

/// Compiled kernels on disk, shared by threads and processes. Nothing here fails: an entry that
/// cannot be read is a miss, and one that cannot be written is forgotten.
class ObjectCache {
public:
  using Key = std::array<std::uint8_t, 32>;

  /// `ATENC_CACHE_DIR`, or else `atenc` in the XDG cache folder. Empty if there is no home.
  static std::filesystem::path defaultFolder();

  /// Makes the folder if need be. Entries are machine code, so one in which another user could have
  /// put any is neither read nor written.
  explicit ObjectCache(const std::filesystem::path &folder, std::int64_t maxBytes = 256 << 20);
  ObjectCache(const ObjectCache &) = delete;
  ObjectCache &operator=(const ObjectCache &) = delete;
  ~ObjectCache();

  bool isUsable() const { return descriptor_ >= 0; }

  std::optional<std::string> find(const Key &key) const;
  /// Makes room by removing the entries that were used longest ago.
  void store(const Key &key, llvm::StringRef object) const;

private:
  std::filesystem::path pathOf(const Key &key) const;

  /// Of the folder that was checked, which nobody can then swap for another.
  int descriptor_ = -1;
  std::int64_t maxBytes_;
};

} // namespace atenc::cpu
