// Each file in the folders beside this one once broke the parser that its folder is named for.

#include "runtime/base/Files.h"
#include "runtime/base/Text.h"
#include "test/fuzz/Parsers.h"

#include <gtest/gtest.h>

namespace atenc::fuzz {
namespace {

namespace fs = std::filesystem;

TEST(Findings, NoneBreaksItsParser) {
  fs::path folder = ATENC_FIXTURES "/../fuzz/findings";
  int count = 0;
  for (const fs::path &path : fs::recursive_directory_iterator(folder))
    if (path.parent_path() != folder) {
      Status status = parse(path.parent_path().filename().string(), textOf(mapFile(path).bytes));
      EXPECT_FALSE(isFinding(status)) << path << ": " << status.message();
      ++count;
    }
  EXPECT_GT(count, 0);
}

} // namespace
} // namespace atenc::fuzz
