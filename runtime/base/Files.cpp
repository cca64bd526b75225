#include "runtime/base/Files.h"

#include "runtime/base/Error.h"

#include <cerrno>
#include <charconv>
#include <fcntl.h>
#include <linux/limits.h>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <system_error>
#include <unistd.h>
#include <utility>
#include <vector>

namespace atenc {
namespace {

namespace fs = std::filesystem;

Blob mapDescriptor(int descriptor, const fs::path &path) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0)
    failOnFile("read", path, errno);
  if (S_ISDIR(facts.st_mode))
    failOnFile("read", path, EISDIR);
  if (!S_ISREG(facts.st_mode))
    fail(StatusCode::Io, "cannot map '", path.string(), "': not a regular file");
  auto size = static_cast<std::size_t>(facts.st_size);
  if (size == 0)
    return {};
  void *start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  if (start == MAP_FAILED)
    failOnFile("read", path, errno);
  return {{static_cast<std::byte *>(start), size},
          std::shared_ptr<void>(start, [size](void *mapping) { munmap(mapping, size); })};
}

fs::path temporaryBeside(const fs::path &path) {
  return path.parent_path() / concat(".atenc-", getpid(), "-", std::random_device()(), ".tmp");
}

std::string linkTo(int descriptor) { return concat("/proc/self/fd/", descriptor); }

/// Opens an unnamed file, which vanishes if the process is killed; -1 if that is not possible.
int openUnnamed(const fs::path &folder, mode_t mode) {
  int descriptor =
      open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0 || access(linkTo(descriptor).c_str(), F_OK) == 0)
    return descriptor;
  close(descriptor);
  return -1;
}

/// Gives the new file `descriptor` the permissions of the file at `path`, and never wider ones. If
/// a step fails, as on a file system without modes, only the owner can open the new file.
void copyPermissions(const fs::path &path, const struct stat &old, int descriptor) {
  // Only root can change a file's owner, but a member of its group can keep the group.
  bool keepsGroup = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                    fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  constexpr const char *acl = "system.posix_acl_access";
  std::vector<char> entries(XATTR_SIZE_MAX);
  ssize_t size = getxattr(path.c_str(), acl, entries.data(), entries.size());
  if (size > 0 && keepsGroup) {
    // An access control list sets the mode too.
    fsetxattr(descriptor, acl, entries.data(), size, 0);
    return;
  }
  fremovexattr(descriptor, acl);
  fchmod(descriptor, old.st_mode & (keepsGroup ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

} // namespace

void failOnFile(const char *verb, const fs::path &path, int error) {
  std::string reason = std::generic_category().message(error);
  reason[0] = static_cast<char>(std::tolower(reason[0]));
  fail(error == ENOMEM ? StatusCode::OutOfMemory : StatusCode::Io, "cannot ", verb, " '",
       path.string(), "': ", reason);
}

std::optional<int> descriptorNamedBy(const fs::path &path) {
  std::error_code error;
  fs::path link = fs::absolute(path, error);
  // Follow symlinks one at a time: resolving them all would skip past /proc/self/fd/N.
  constexpr int mostLinks = 40;
  for (int count = 0; count < mostLinks && fs::is_symlink(link, error); ++count) {
    std::string name = link.filename();
    if (int descriptor = 0; fs::equivalent(link.parent_path(), "/proc/self/fd", error)) {
      std::from_chars(name.data(), name.data() + name.size(), descriptor);
      return descriptor;
    }
    link = link.parent_path() / fs::read_symlink(link, error);
  }
  return std::nullopt;
}

Blob mapFile(const fs::path &path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    failOnFile("read", path, errno);
  Result<Blob> blob = guarded([&] { return mapDescriptor(descriptor, path); });
  close(descriptor);
  return orThrow(std::move(blob));
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat old{};
  bool exists = stat(path_.c_str(), &old) == 0;
  if (std::optional<int> given = descriptorNamedBy(path_)) {
    // Duplicate the descriptor: reopening would overwrite a file that the shell appends to.
    inPlace_ = true;
    descriptor_ = fcntl(*given, F_DUPFD_CLOEXEC, 0);
  } else if (exists && !S_ISREG(old.st_mode)) {
    // Renaming would replace a device such as /dev/null, rather than write to it.
    inPlace_ = true;
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists && fs::is_symlink(path_))
      path_ = fs::canonical(path_);
    mode_t mode = exists ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    descriptor_ = openUnnamed(path_.parent_path(), mode);
    if (descriptor_ < 0) {
      temporary_ = temporaryBeside(path_);
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
  }
  if (descriptor_ < 0)
    failOnFile("write", path_, errno);
  if (exists && !inPlace_)
    copyPermissions(path_, old, descriptor_);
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
      failOnFile("write", path_, errno);
  }
}

void AtomicFile::commit() {
  if (!inPlace_ && temporary_.empty()) {
    fs::path name = temporaryBeside(path_);
    std::string unnamed = linkTo(descriptor_);
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      failOnFile("write", path_, errno);
    temporary_ = name;
  }
  if (close(std::exchange(descriptor_, -1)) != 0)
    failOnFile("write", path_, errno);
  if (!inPlace_ && rename(temporary_.c_str(), path_.c_str()) != 0)
    failOnFile("write", path_, errno);
  temporary_.clear();
}

} // namespace atenc
