#pragma once

#include "support/Files.h"

namespace atenc::importer {

/// A mapped file that is a zip archive or text.
struct ModelFile {
  /// Throws `Error`, which says what any other file is and what to do about it.
  explicit ModelFile(const std::filesystem::path &path);

  Blob content;
  bool isText = false;
};

} // namespace atenc::importer
