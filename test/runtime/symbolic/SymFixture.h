#pragma once

#include "runtime/base/Error.h"
#include "runtime/symbolic/Shape.h"

#include <gtest/gtest.h>

namespace atenc {

/// Sizes `s` and `t` of at least 1, a size `u` that may be 0, and integers `x` and `y` of any sign.
struct SymFixture : testing::Test {
  static constexpr std::int64_t greatest = Range::infinity, least = Range::minusInfinity;

  static SymInt size(const char *name, std::int64_t min, std::int64_t max = greatest) {
    return SymInt::symbol(name, {min, max});
  }
  static SymInt index(const std::string &name, const SymInt &extent) {
    return SymInt::index(name, extent);
  }

  SymInt s = size("s", 1), t = size("t", 1), u = size("u", 0);
  SymInt x = SymInt::symbol("x"), y = SymInt::symbol("y");
};

} // namespace atenc
