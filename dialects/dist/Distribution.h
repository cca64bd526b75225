#pragma once

#include "atenc/Sharding.h"
#include "runtime/symbolic/Shape.h"

#include <optional>

namespace atenc::dist {

using Reduction = Placement::Reduction;

/// A `Placement` whose shards can also say what a reshape makes of DTensor's.
///
/// The dimension is cut into `groups` equal runs, and rank r holds the r-th `chunk` of each. For
/// DTensor, there is one run, and the chunk is the least that covers it.
struct Distribution {
  Placement placement;
  /// Empty for that least chunk, until `Mesh::complete` works it out.
  std::optional<SymInt> chunk;
  SymInt groups = 1;

  static Distribution partial(Reduction reduction) { return {Placement::partial(reduction)}; }

  bool isReplicated() const { return placement.kind == Placement::Kind::Replicate; }
  bool isSharded() const { return placement.kind == Placement::Kind::Shard; }
  bool isPartial() const { return placement.kind == Placement::Kind::Partial; }
  std::int64_t dim() const { return placement.dim; }
  /// For a complete shard.
  SymInt chunkSize() const { return chunk.value_or(0); }
  /// The same shards, of another dimension.
  Distribution along(std::int64_t other) const { return {Placement::shard(other), chunk, groups}; }

  friend bool operator==(const Distribution &, const Distribution &) = default;
};
using Distributions = std::vector<Distribution>;

/// A complete shard in row-major order: of each `period` elements, rank r has the r-th `chunk`.
struct FlatShard {
  SymInt period, chunk;
};
FlatShard flatten(const Distribution &shard, const Shape &whole);

/// Each complete shard of `shape` that gives the ranks the same elements.
Distributions unflatten(const FlatShard &flat, const Shape &shape);

/// Empty unless the division is known to leave no remainder.
std::optional<SymInt> exactQuotient(const SymInt &dividend, const SymInt &divisor);

/// A mesh of one dimension, as one of its ranks sees it.
struct Mesh {
  std::int64_t ranks = 1, rank = 0;

  /// With its chunk, if it is a shard.
  Distribution complete(Distribution distribution, const Shape &whole) const;
  /// Without its chunk, if that is the least.
  Distribution abbreviate(Distribution distribution, const Shape &whole) const;
  /// Whether DTensor has this distribution.
  bool isPlain(const Distribution &distribution, const Shape &whole) const;

  // For a complete shard: the length of each of its runs, and what this rank holds of one.
  static SymInt runLength(const Distribution &shard, const Shape &whole);
  SymInt start(const Distribution &shard, const Shape &whole) const;
  SymInt length(const Distribution &shard, const Shape &whole) const;

  /// For a complete distribution.
  Shape localShape(const Distribution &distribution, Shape whole) const;
};

} // namespace atenc::dist
