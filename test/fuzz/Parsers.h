#pragma once

#include "atenc/Status.h"

#include <string_view>

namespace atenc::fuzz {

/// Gives `input` to one of the parsers that read what users bring: archive, graph, expression,
/// pickle, tensors or program.
Status parse(std::string_view parser, std::string_view input);

/// An internal error, but for a recorded type that differs, which a wrong rule would give too.
inline bool isFinding(const Status &status) {
  return status.code() == StatusCode::Internal &&
         status.message().find("PyTorch recorded") == std::string::npos;
}

} // namespace atenc::fuzz
