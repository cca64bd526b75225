#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// With `sharesHeads`, each head of `key` and `value` serves a group of the heads of `query`.
Shape attentionShape(const Expr &query, const Expr &key, const Expr &value, const Expr &mask,
                     bool sharesHeads);

} // namespace atenc::aten
