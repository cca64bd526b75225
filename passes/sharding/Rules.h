#pragma once

#include "dialects/dist/Dist.h"

/// Sharding rules: the placements under which a primitive can run on each rank's own elements.
namespace atenc::dist {

/// The distributions of an op's operands and of its result, all complete (see `Mesh::complete`).
struct Strategy {
  Distributions operands;
  Distribution result;

  friend bool operator==(const Strategy &, const Strategy &) = default;
};

class Rules {
public:
  explicit Rules(mlir::Operation *op);

  /// Legal for every op.
  Strategy replicated() const { return {Distributions(op_->getNumOperands())}; }
  /// The strategies that accept `operand` in `distribution`, which must not be replicated.
  std::vector<Strategy> taking(unsigned operand, const Distribution &distribution) const;
  /// The strategies whose result is `shard`.
  std::vector<Strategy> giving(const Distribution &shard) const;
  bool allow(const Strategy &strategy) const;

  /// The dimension of an operand that maps to an axis. One step along it is `scale` axis steps.
  struct Use {
    std::int64_t dim = 0;
    SymInt scale = 1;
  };
  /// A loop of the op that can be split across ranks. An operand that does not
  /// use it is replicated.
  struct Axis {
    std::vector<std::optional<Use>> operands;
    /// The result's dimension; nullopt if the op reduces over the axis, which makes it partial.
    std::optional<std::int64_t> result;
    Reduction reduction = Reduction::Sum;
    bool allowsGroups = true;
  };

private:
  void addSharing(std::vector<Strategy> &strategies, const Axis &axis,
                  const Distribution &shard) const;
  std::vector<Strategy> takingPartial(unsigned operand, const Distribution &partial) const;

  mlir::Operation *op_;
  std::vector<Axis> axes_;
};

/// The combiner of a reduction or a scan.
std::string combinerOf(mlir::Operation *op);
Reduction reductionBy(llvm::StringRef combiner);

/// Whether `op` is a scan along the sharded dimension, for which the ranks exchange their totals.
bool scansAcrossRanks(mlir::Operation *op, const Distribution &result);

/// The iteration domain of a gather or a scatter: the broadcast of all operands but the first.
Shape indexDomainOf(mlir::Operation *op);
/// The dimensions of `indexDomainOf(op)` along which the index into `dim` is an iota
/// over all of `dim`.
aten::Dims dimsCountedBy(mlir::Operation *op, std::int64_t dim);

} // namespace atenc::dist
