#pragma once

#include "support/Error.h"
#include "support/Files.h"

namespace atenc {

/// What `parse` makes of the mapped file. Throws `Error`, which names the path.
template <typename Parsed>
Parsed parseFile(const std::filesystem::path &path, Parsed (*parse)(const Blob &)) {
  Blob file = mapFile(path);
  Result<Parsed> parsed = guarded([&] { return parse(file); });
  orThrow(parsed.status().withContext(path.string()));
  return *std::move(parsed);
}

} // namespace atenc
