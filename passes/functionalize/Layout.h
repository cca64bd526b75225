#pragma once

#include "dialects/aten/Attributes.h"

/// Eager's strides, and the aliasing and overlap queries on them.
namespace atenc::aten {

/// Where the elements of a tensor lie in its storage.
struct Layout {
  Shape shape;
  Shape strides;
  SymInt offset;

  friend bool operator==(const Layout &, const Layout &) = default;
};

/// Treats a condition that the symbols' ranges do not prove as false, and records that assumption.
class Assumptions {
public:
  bool holds(const SymInt &condition);
  /// The condition under which all the assumptions so far hold.
  const SymInt &condition() const { return condition_; }

private:
  SymInt condition_ = 1;
};

/// The layout of the same elements with another shape, if one exists.
std::optional<Layout> viewLayout(const Layout &source, const Shape &shape,
                                 Assumptions &assumptions);
Layout permutedLayout(const Layout &source, const Dims &dims);
Layout expandedLayout(const Layout &source, const Shape &shape);
Layout slicedLayout(const Layout &source, std::int64_t dim, const SymInt &start,
                    const SymInt &length, const SymInt &step);
Layout diagonalLayout(const Layout &source, std::int64_t offset, std::int64_t dim1,
                      std::int64_t dim2);
Layout unfoldedLayout(const Layout &source, std::int64_t dim, const SymInt &step,
                      const Shape &shape);

/// Evaluates `value` with large example sizes, to compare symbolic strides that have
/// no provable order.
std::int64_t exampleValue(const SymInt &value);

/// The dimensions by falling stride: the order that a copy preserves.
Dims strideOrder(const Layout &layout);
/// The order of the memory format that the strides resemble: channels last, or else row-major.
Dims suggestedOrder(const Layout &layout);
/// The condition that the elements fill a block of memory, with the dimensions in `order`.
SymInt isDense(const Layout &layout, const Dims &order);

/// The condition that a dimension with several elements has stride 0.
SymInt isExpanded(const Layout &layout);
/// False only if no two elements can be at one address.
bool mayOverlapItself(const Layout &layout);
/// The condition under which eager reports a partial overlap between two views of one storage: they
/// overlap but are not identical. Like eager, this reports none if either has gaps.
SymInt overlapsPartly(const Layout &lhs, const Layout &rhs);

} // namespace atenc::aten
