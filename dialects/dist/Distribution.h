#pragma once

#include "atenc/Sharding.h"
#include "runtime/symbolic/Shape.h"

#include <optional>

namespace atenc::dist {

using Reduction = Placement::Reduction;

/// A `Placement`, generalized to express what a reshape does to a DTensor shard.
///
/// The dimension is cut into `groups` equal runs, and rank r holds the r-th `chunk` of each. A
/// DTensor shard has one run, and chunk = ceil(size / ranks).
struct Distribution {
  Placement placement;
  /// Nullopt means ceil(run length / ranks), until `Mesh::complete` fills it in.
  std::optional<SymInt> chunk;
  SymInt groups = 1;

  static Distribution partial(Reduction reduction) { return {Placement::partial(reduction)}; }

  bool isReplicated() const { return placement.kind == Placement::Kind::Replicate; }
  bool isSharded() const { return placement.kind == Placement::Kind::Shard; }
  bool isPartial() const { return placement.kind == Placement::Kind::Partial; }
  std::int64_t dim() const { return placement.dim; }
  /// Valid only for a complete shard, one whose `chunk` is set.
  SymInt chunkSize() const { return chunk.value_or(0); }
  /// The same sharding, applied to dimension `other`.
  Distribution along(std::int64_t other) const { return {Placement::shard(other), chunk, groups}; }

  friend bool operator==(const Distribution &, const Distribution &) = default;
};
using Distributions = std::vector<Distribution>;

/// A complete shard in row-major order: of each `period` elements, rank r has the r-th `chunk`.
struct FlatShard {
  SymInt period, chunk;
};
FlatShard flatten(const Distribution &shard, const Shape &whole);

/// The complete shardings of `shape` that give each rank the same elements as `flat`.
Distributions unflatten(const FlatShard &flat, const Shape &shape);

/// Empty unless the division is known to leave no remainder.
std::optional<SymInt> exactQuotient(const SymInt &dividend, const SymInt &divisor);

/// A mesh of one dimension, as one of its ranks sees it.
struct Mesh {
  std::int64_t ranks = 1, rank = 0;

  /// Fills in a shard's default chunk, ceil(run length / ranks), if it has none.
  Distribution complete(Distribution distribution, const Shape &whole) const;
  /// The inverse of `complete`: drops the chunk if it is the default.
  Distribution abbreviate(Distribution distribution, const Shape &whole) const;
  /// Whether DTensor can express this distribution.
  bool isPlain(const Distribution &distribution, const Shape &whole) const;

  // For a complete shard: the length of each run, and this rank's start and length within a run.
  static SymInt runLength(const Distribution &shard, const Shape &whole);
  SymInt start(const Distribution &shard, const Shape &whole) const;
  SymInt length(const Distribution &shard, const Shape &whole) const;

  /// The shape of this rank's part. `distribution` must be complete.
  Shape localShape(const Distribution &distribution, Shape whole) const;
};

} // namespace atenc::dist
