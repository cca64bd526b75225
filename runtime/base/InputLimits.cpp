#include "runtime/base/InputLimits.h"

#include "runtime/base/Error.h"

#include <algorithm>

namespace atenc::limits {

void expectAtMost(std::uint64_t limit, std::string_view what, std::uint64_t count) {
  if (count > limit)
    fail(StatusCode::Unsupported, "over a limit: expects at most ", limit, " ", what,
         ", but there are ", count);
}

void checkJson(std::string_view text, std::string_view name) {
  // Shorter text can break no limit, and most documents are short.
  if (text.size() <= jsonDepth)
    return;
  expectAtMost(documentBytes, concat("bytes in ", name), text.size());
  std::int64_t count = 0, depth = 0, deepest = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    char character = text[i];
    if (character == '"')
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    bool opens = character == '[' || character == '{';
    count += opens || character == ',';
    depth += opens - (character == ']' || character == '}');
    deepest = std::max(deepest, depth);
  }
  expectAtMost(jsonDepth, concat("levels of nesting in ", name), deepest);
  expectAtMost(jsonValues, concat("values in ", name), count);
}

} // namespace atenc::limits
