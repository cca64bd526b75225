#include "runtime/base/InputFile.h"
#include "runtime/base/Text.h"
#include "test/runtime/Fixture.h"
#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

class Files : public InFolder {
protected:
  static void put(AtomicFile &file, std::string_view text) {
    file.write(std::as_bytes(std::span(text)));
  }
  std::ptrdiff_t fileCount() const {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  }
};

TEST_F(Files, WritingToAMappingLeavesTheFile) {
  mapFile(write("f", "abc")).bytes[0] = std::byte{'x'};
  EXPECT_EQ(contentOf("f"), "abc");
}

TEST_F(Files, AFolderIsNeitherReadNorWritten) {
  EXPECT_THAT(guarded([&] { mapFile(folder); }), fails(Io, "is a directory"));
  EXPECT_THAT(guarded([&] { InputFile file(folder); }), fails(Io, "is a directory"));
  EXPECT_THAT(guarded([&] { AtomicFile file(folder); }), fails(Io, "is a directory"));
  EXPECT_THAT(guarded([&] { AtomicFile file(folder / "absent/f"); }), fails(Io, "no such file"));
}

TEST_F(Files, AFileAppearsOnlyOnCommit) {
  AtomicFile file(write("f", "old"));
  put(file, "new");
  EXPECT_EQ(contentOf("f"), "old");
  file.commit();
  EXPECT_EQ(contentOf("f"), "new");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Files, AFailedWriteLeavesTheEarlierFileAndNoOther) {
  std::filesystem::path path = write("f", "old");
  auto child = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit limit{4, 4};
    setrlimit(RLIMIT_FSIZE, &limit);
    Status status = guarded([&] {
      AtomicFile file(path);
      put(file, "more than fits");
      file.commit();
    });
    _exit(status.code() == Io ? 0 : 1);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "");
  EXPECT_EQ(contentOf("f"), "old");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Files, AReadStopsAtTheEndAndNoticesAWriter) {
  InputFile file(write("f", "abcdef"));
  Blob tail = file.read(4, 100);
  EXPECT_EQ(file.read(100, 1).bytes.size(), 0U);
  write("f", "other content");
  EXPECT_EQ(textOf(tail.bytes), "ef");
  EXPECT_THAT(guarded([&] { file.read(0, 2); }), fails(Io, "wrote to it meanwhile"));
}

TEST_F(Files, AReplacedFileKeepsItsMode) {
  for (mode_t mode : {0600, 0640, 0666, 0755}) {
    std::filesystem::path path = write("f", "old");
    ASSERT_EQ(chmod(path.c_str(), mode), 0);
    AtomicFile(path).commit();
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(mode));
  }
}

TEST_F(Files, AppendsThroughADescriptor) {
  int descriptor = open(write("log", "old ").c_str(), O_WRONLY | O_APPEND);
  AtomicFile file(concat("/dev/fd/", descriptor));
  put(file, "new");
  file.commit();
  EXPECT_EQ(close(descriptor), 0);
  EXPECT_EQ(contentOf("log"), "old new");
}

TEST_F(Files, WritesThroughALink) {
  std::filesystem::create_symlink(write("f", "old"), folder / "link");
  AtomicFile file(folder / "link");
  put(file, "new");
  file.commit();
  EXPECT_EQ(contentOf("f"), "new");
}

} // namespace
} // namespace atenc::runtime::testing
