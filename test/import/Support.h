#pragma once

#include "lib/compiler/Tooling.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>
#include <unistd.h>

namespace atenc::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline std::filesystem::path fixture(const std::string &name) {
  return std::filesystem::path(ATENC_FIXTURES) / name;
}

inline std::string contentOf(const std::filesystem::path &path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// The model as text, or else why it failed, for a matcher to show.
inline std::string textOf(const Result<Model> &model) {
  return model ? compiler::printModel(*model) : "failed: " + model.status().message();
}

MATCHER_P2(failsWith, code, message, "") {
  *result_listener << "code " << static_cast<int>(arg.status().code()) << ": "
                   << arg.status().message();
  return arg.status().code() == code && arg.status().message().find(message) != std::string::npos;
}

class WithFolder : public testing::Test {
protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string &name, const std::string &bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("atenc-import-" + std::to_string(getpid()));
};

} // namespace atenc::test
