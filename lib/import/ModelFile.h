#pragma once

#include "runtime/base/InputFile.h"

namespace atenc::importer {

/// A file that is a zip archive or text.
struct ModelFile {
  /// Throws `Error`, which says what any other file is and what to do about it.
  explicit ModelFile(const std::filesystem::path &path);

  runtime::InputFile content;
  bool isText = false;
};

} // namespace atenc::importer
