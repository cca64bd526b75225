#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace atenc {

/// Bytes, and whatever keeps them alive.
struct Blob {
  std::span<std::byte> bytes;
  std::shared_ptr<void> owner;
};

/// Maps a file copy-on-write, so writing to the bytes never changes it. Throws `Error`.
Blob mapFile(const std::filesystem::path &path);

/// A file that appears at its path whole, on `commit`, or not at all. Methods throw `Error`.
class AtomicFile {
public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile &) = delete;
  AtomicFile &operator=(const AtomicFile &) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void commit();

private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  /// The path names a device or a pipe, which is written directly.
  bool inPlace_ = false;
};

} // namespace atenc
