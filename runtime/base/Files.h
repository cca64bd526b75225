#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

namespace atenc {

/// Bytes, and whatever keeps them alive.
struct Blob {
  std::span<std::byte> bytes;
  std::shared_ptr<void> owner;
};

/// Throws the `Error` for a system call that failed with `errno`. `verb` is "read" or "write".
[[noreturn]] void failOnFile(const char *verb, const std::filesystem::path &path, int error);

/// The file descriptor that the path names, if any, as `/dev/stdout` and `/dev/fd/3` do.
std::optional<int> descriptorNamedBy(const std::filesystem::path &path);

/// Maps a file copy-on-write, so writing to the bytes never changes it. Whoever else writes to the
/// file changes the bytes, though. Throws `Error`.
Blob mapFile(const std::filesystem::path &path);

/// A file that appears at its path whole, on `commit`, or not at all. It has the owner and the
/// permissions of any file that it replaces. Methods throw `Error`.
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
  /// The path names a device, a pipe or a descriptor, which is written directly.
  bool inPlace_ = false;
};

} // namespace atenc
