#pragma once

#include "dialects/kernel/Kernel.h"

#include <map>

namespace atenc::fusion {

/// The loops of one kernel. A dimension starts as one loop, and is split in two wherever a
/// view would otherwise need a div or mod of its index, which keeps accesses linear. The
/// splits survive `clear`.
class LoopNest {
public:
  /// Forgets the loops, for another walk over the kernel.
  void clear() { origins_.clear(); }

  /// Appends the loops for dimension `dim` of `owner`, and returns its index.
  SymInt addLoops(mlir::Operation *owner, std::size_t dim, const SymInt &extent,
                  kernel::Loops &loops);

  /// Splits one loop to remove a div or mod from `expression`, and returns whether it could. A
  /// split invalidates all loops and indices returned so far.
  [[nodiscard]] bool splitToSimplify(const SymInt &expression);

  bool isLoop(const std::string &name) const { return origins_.contains(name); }

private:
  using Dimension = std::pair<mlir::Operation *, std::size_t>;
  struct Origin {
    Dimension dimension;
    std::size_t factor;
  };

  std::map<Dimension, Shape> factors_;
  std::map<std::string, Origin> origins_;
};

/// Whether `expression` depends on an index variable, rather than on sizes alone.
bool varies(const SymInt &expression);

/// The number of factors in the expressions, at any depth.
std::size_t sizeOf(const Shape &index);

/// The loops, outermost first, whose row-major linear index equals `index`, if there are any.
std::optional<kernel::Loops> loopsThatCount(const SymInt &index, const kernel::Loops &loops);

} // namespace atenc::fusion
