#include "runtime/base/Text.h"

#include <gtest/gtest.h>

namespace atenc {
namespace {

TEST(Printable, KeepsTextInAnyScript) {
  for (const char *name : {"", "layer.0 \"a\"\\", "modèle", "模型", "🙂"})
    EXPECT_EQ(printable(name), name);
}

TEST(Printable, EscapesControlCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\n\x7f"), R"(a\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printableLines("a\r\nb"), "a\\x0d\nb");
}

TEST(Printable, EscapesWhatIsNotUtf8) {
  EXPECT_EQ(printable("\xe9t\xe9"), R"(\xe9t\xe9)");
  EXPECT_EQ(printable("\xe0\x80\x80"), R"(\xe0\x80\x80)");
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");
  EXPECT_EQ(printable("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");
}

} // namespace
} // namespace atenc
