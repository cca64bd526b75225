#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::cuda {

/// What one variant of a kernel assumes about its sizes. Facts that the sizes' ranges prove need no
/// test. A speculating variant may assume more, which the host tests before each launch.
class Assumptions {
public:
  struct Speculation {
    bool onAlignment = false;
    /// That indices fit in 32 bits.
    bool onNarrowness = false;
  };

  /// `extents` are those of the kernel's buffers and loop nests, and `sizes` all of its symbols.
  Assumptions(const Shape &extents, std::vector<SymInt> sizes, Speculation speculation);

  /// Whether every position in a buffer or a loop nest fits in an i32, with room for padding.
  bool isNarrow() const { return isNarrow_; }
  /// Whether i32 arithmetic gives the low 32 bits of `expression`.
  bool assumeNarrowParts(const SymInt &expression);
  /// Whether i32 arithmetic gives the exact value of `expression`.
  bool assumeNarrow(const SymInt &expression);

  /// Whether `expression` is a multiple of `divisor` for all values of its loops and data.
  bool assumeMultiple(const SymInt &expression, std::int64_t divisor);
  /// As `assumeMultiple`, but records no assumption.
  bool couldBeMultiple(const SymInt &expression, std::int64_t divisor) const;

  /// The conjunction of all assumptions made so far.
  SymInt condition() const;

private:
  bool assumeSmall(const SymInt &bound);
  std::optional<SymInt> magnitudeOf(const SymInt &expression) const;
  bool isSize(const Atom &atom) const;

  Shape extents_;
  std::vector<SymInt> sizes_;
  Speculation speculation_;
  bool isNarrow_ = false;
  /// `bounds_` are assumed to fit in i32, and `remainders_` to be zero.
  Shape bounds_, remainders_;
};

} // namespace atenc::cuda
