#include "support/Files.h"

#include "support/Error.h"

#include <cerrno>
#include <fcntl.h>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace atenc {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failOn(const char *verb, const fs::path &path, int error) {
  std::string reason = std::generic_category().message(error);
  reason[0] = static_cast<char>(std::tolower(reason[0]));
  fail(error == ENOMEM ? StatusCode::OutOfMemory : StatusCode::Io, "cannot ", verb, " '",
       path.string(), "': ", reason);
}

Blob mapDescriptor(int descriptor, const fs::path &path) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0)
    failOn("read", path, errno);
  if (S_ISDIR(facts.st_mode))
    failOn("read", path, EISDIR);
  if (!S_ISREG(facts.st_mode))
    fail(StatusCode::Io, "cannot read '", path.string(), "': not a regular file");
  auto size = static_cast<std::size_t>(facts.st_size);
  if (size == 0)
    return {};
  void *start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  if (start == MAP_FAILED)
    failOn("read", path, errno);
  return {{static_cast<std::byte *>(start), size},
          std::shared_ptr<void>(start, [size](void *mapping) { munmap(mapping, size); })};
}

fs::path temporaryBeside(const fs::path &path) {
  return path.parent_path() / concat(".atenc-", getpid(), "-", std::random_device()(), ".tmp");
}

std::string linkTo(int descriptor) { return concat("/proc/self/fd/", descriptor); }

/// A file with no name, which vanishes if the process is killed; -1 where that cannot be had.
int openUnnamed(const fs::path &folder) {
  int descriptor =
      open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(linkTo(descriptor).c_str(), F_OK) == 0)
    return descriptor;
  close(descriptor);
  return -1;
}

} // namespace

Blob mapFile(const fs::path &path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    failOn("read", path, errno);
  Result<Blob> blob = guarded([&] { return mapDescriptor(descriptor, path); });
  close(descriptor);
  return orThrow(std::move(blob));
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  // Renaming would replace a device such as /dev/null, or a link, rather than write through it.
  if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    inPlace_ = true;
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (fs::is_symlink(path_, ignored) && fs::exists(path_, ignored))
      path_ = fs::canonical(path_);
    descriptor_ = openUnnamed(path_.parent_path());
    if (descriptor_ < 0) {
      temporary_ = temporaryBeside(path_);
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
  }
  if (descriptor_ < 0)
    failOn("write", path_, errno);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0)
    close(descriptor_);
  if (!temporary_.empty())
    unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0)
      bytes = bytes.subspan(static_cast<std::size_t>(written));
    else if (errno != EINTR)
      failOn("write", path_, errno);
  }
}

void AtomicFile::commit() {
  if (!inPlace_ && temporary_.empty()) {
    fs::path name = temporaryBeside(path_);
    std::string unnamed = linkTo(descriptor_);
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      failOn("write", path_, errno);
    temporary_ = name;
  }
  if (close(std::exchange(descriptor_, -1)) != 0)
    failOn("write", path_, errno);
  if (!inPlace_ && rename(temporary_.c_str(), path_.c_str()) != 0)
    failOn("write", path_, errno);
  temporary_.clear();
}

} // namespace atenc
