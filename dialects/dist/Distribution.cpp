#include "dialects/dist/Distribution.h"

namespace atenc::dist {

static SymInt elementsAfter(const Shape &shape, std::int64_t dim) {
  return numel(Shape(shape.begin() + dim + 1, shape.end()));
}

std::optional<SymInt> exactQuotient(const SymInt &dividend, const SymInt &divisor) {
  if (divisor == 0)
    return std::nullopt;
  SymInt quotient = floorDiv(dividend, divisor);
  return quotient * divisor == dividend ? std::optional(quotient) : std::nullopt;
}

FlatShard flatten(const Distribution &shard, const Shape &whole) {
  SymInt inner = elementsAfter(whole, shard.dim());
  return {Mesh::runLength(shard, whole) * inner, shard.chunkSize() * inner};
}

Distributions unflatten(const FlatShard &flat, const Shape &shape) {
  Distributions shards;
  for (std::int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    SymInt inner = elementsAfter(shape, dim);
    std::optional<SymInt> run = exactQuotient(flat.period, inner);
    std::optional<SymInt> chunk = exactQuotient(flat.chunk, inner);
    if (std::optional<SymInt> groups = run ? exactQuotient(shape[dim], *run) : std::nullopt;
        groups && chunk)
      shards.push_back({Placement::shard(dim), chunk, *groups});
  }
  return shards;
}

Distribution Mesh::complete(Distribution distribution, const Shape &whole) const {
  if (distribution.isSharded() && !distribution.chunk)
    distribution.chunk = ceilDiv(runLength(distribution, whole), ranks);
  return distribution;
}

Distribution Mesh::abbreviate(Distribution distribution, const Shape &whole) const {
  Distribution shorter{distribution.placement, std::nullopt, distribution.groups};
  return complete(shorter, whole) == distribution ? shorter : distribution;
}

bool Mesh::isPlain(const Distribution &distribution, const Shape &whole) const {
  return abbreviate(distribution, whole) == Distribution{distribution.placement};
}

SymInt Mesh::runLength(const Distribution &shard, const Shape &whole) {
  return floorDiv(whole[shard.dim()], shard.groups);
}

SymInt Mesh::start(const Distribution &shard, const Shape &whole) const {
  return min(rank * shard.chunkSize(), runLength(shard, whole));
}

SymInt Mesh::length(const Distribution &shard, const Shape &whole) const {
  return max(Mesh{ranks, rank + 1}.start(shard, whole) - start(shard, whole), 0);
}

Shape Mesh::localShape(const Distribution &distribution, Shape whole) const {
  if (distribution.isSharded())
    whole[distribution.dim()] = distribution.groups * length(distribution, whole);
  return whole;
}

} // namespace atenc::dist
