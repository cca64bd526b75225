#pragma once

#include "atenc/Status.h"

#include <string_view>

namespace atenc::fuzz {

/// Gives `input` to one of the parsers that read what users bring: archive, graph, expression,
/// pickle, tensors or program. Whatever the input, the result must not be an internal error.
Status parse(std::string_view parser, std::string_view input);

} // namespace atenc::fuzz
