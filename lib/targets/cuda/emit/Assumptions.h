#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::cuda {

/// What one version of a kernel takes for granted about its sizes. What their ranges prove is free.
/// A version that speculates may assume more, and the host tests that before each launch.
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
  /// Whether it gives all of it.
  bool assumeNarrow(const SymInt &expression);

  /// Whether `expression` is a multiple of `divisor` for all values of its loops and data.
  bool assumeMultiple(const SymInt &expression, std::int64_t divisor);
  /// What `assumeMultiple` would answer.
  bool couldBeMultiple(const SymInt &expression, std::int64_t divisor) const;

  /// All that has been assumed.
  SymInt condition() const;

private:
  bool assumeSmall(const SymInt &bound);
  std::optional<SymInt> magnitudeOf(const SymInt &expression) const;
  bool isSize(const Atom &atom) const;

  Shape extents_;
  std::vector<SymInt> sizes_;
  Speculation speculation_;
  bool isNarrow_ = false;
  /// Each is assumed to be small, and to be 0.
  Shape bounds_, remainders_;
};

} // namespace atenc::cuda
