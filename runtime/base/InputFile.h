#pragma once

#include "runtime/base/Error.h"
#include "runtime/base/Files.h"

#include <cstdint>

namespace atenc::runtime {

/// A file whose reads return private copies, so later changes to the file cannot affect them.
/// Copies of an `InputFile` share the open file. Methods throw `Error`.
class InputFile {
public:
  /// A pipe is read to its end at once.
  explicit InputFile(const std::filesystem::path &path);
  /// A file that is in memory already, such as an entry of an archive.
  explicit InputFile(Blob content) : content_(std::move(content)) {}

  std::uint64_t size() const;

  /// `count` bytes from `offset`, or as many as the file has there, aligned to 64 bytes. Fails if
  /// the file has been written to since it was opened.
  Blob read(std::uint64_t offset, std::uint64_t count) const;
  Blob readAll() const { return read(0, size()); }
  /// Enough of the start for `kindOf`.
  Blob head() const { return read(0, 256); }

private:
  struct Descriptor;

  /// Null if the bytes are in `content_`.
  std::shared_ptr<const Descriptor> descriptor_;
  Blob content_;
};

/// Returns `body()`. If that throws, rethrows an `Error` whose message is prefixed with `context`.
template <typename Body>
auto withContext(const std::string &context, const Body &body) {
  auto result = guarded(body);
  orThrow(result.status().withContext(context));
  return *std::move(result);
}

} // namespace atenc::runtime
