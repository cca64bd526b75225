#include "runtime/base/InputFile.h"

#include "runtime/base/Pages.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace atenc::runtime {

struct InputFile::Descriptor {
  // Duplicates a descriptor such as /dev/stdin: a socket or another user's pipe cannot be reopened.
  explicit Descriptor(const std::filesystem::path &path) : path(path) {
    std::optional<int> given = descriptorNamedBy(path);
    number = given ? fcntl(*given, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (number < 0)
      failOnFile("read", path, errno);
  }
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() { close(number); }

  struct stat facts() const {
    struct stat now{};
    if (fstat(number, &now) != 0)
      failOnFile("read", path, errno);
    return now;
  }

  /// Fills `bytes` from `offset`, or else from where the last read ended. Returns the number of
  /// bytes read, which is short only at the end of the file.
  std::size_t fill(std::span<std::byte> bytes, std::optional<std::uint64_t> offset) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
      std::span<std::byte> rest = bytes.subspan(done);
      ssize_t count = offset ? pread(number, rest.data(), rest.size(), *offset + done)
                             : ::read(number, rest.data(), rest.size());
      if (count == 0)
        break;
      if (count < 0 && errno != EINTR)
        failOnFile("read", path, errno);
      done += std::max<ssize_t>(count, 0);
    }
    return done;
  }

  Blob readToEnd() const {
    constexpr std::size_t step = 1 << 20;
    auto bytes = std::make_shared<std::vector<std::byte>>();
    for (std::size_t count = step; count == step;) {
      bytes->resize(bytes->size() + step);
      count = fill(std::span(*bytes).last(step), std::nullopt);
      bytes->resize(bytes->size() - step + count);
    }
    return {*bytes, bytes};
  }

  bool hasChanged() const {
    struct stat now = facts();
    return now.st_size != opened.st_size || now.st_mtim.tv_sec != opened.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != opened.st_mtim.tv_nsec;
  }

  std::filesystem::path path;
  int number = -1;
  struct stat opened{};
};

InputFile::InputFile(const std::filesystem::path &path) {
  auto descriptor = std::make_shared<Descriptor>(path);
  descriptor->opened = descriptor->facts();
  mode_t mode = descriptor->opened.st_mode;
  if (S_ISREG(mode))
    descriptor_ = std::move(descriptor);
  else if (S_ISFIFO(mode) || S_ISSOCK(mode))
    content_ = descriptor->readToEnd();
  else if (S_ISDIR(mode))
    failOnFile("read", path, EISDIR);
  else
    fail(StatusCode::Io, "cannot read '", path.string(), "': not a regular file or a pipe");
}

std::uint64_t InputFile::size() const {
  return descriptor_ ? descriptor_->opened.st_size : content_.bytes.size();
}

Blob InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  offset = std::min(offset, size());
  Blob part = allocateToFill(std::min(count, size() - offset));
  if (!descriptor_)
    std::ranges::copy(content_.bytes.subspan(offset, part.bytes.size()), part.bytes.begin());
  else if (descriptor_->fill(part.bytes, offset) < part.bytes.size() || descriptor_->hasChanged())
    fail(StatusCode::Io, "cannot read '", descriptor_->path.string(),
         "': something wrote to it meanwhile");
  return part;
}

} // namespace atenc::runtime
