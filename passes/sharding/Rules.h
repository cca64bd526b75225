#pragma once

#include "dialects/dist/Dist.h"

/// The placements under which a primitive can run on each rank's own elements.
namespace atenc::dist {

/// Complete distributions of an op's operands, and of the result that follows from them.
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
  /// Those that take an operand as it is, which is not replicated.
  std::vector<Strategy> taking(unsigned operand, const Distribution &distribution) const;
  /// Those that give this shard.
  std::vector<Strategy> giving(const Distribution &shard) const;
  bool allow(const Strategy &strategy) const;

  /// A dimension of a tensor that runs along an axis. One of its steps is `scale` of the axis's.
  struct Use {
    std::int64_t dim = 0;
    SymInt scale = 1;
  };
  /// A loop of the op that the ranks can share. An operand that does not use it is replicated.
  struct Axis {
    std::vector<std::optional<Use>> operands;
    /// Empty if the op reduces over the axis, which leaves the result partial.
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

/// The shape that the indices of a gather or a scatter, and what goes with them, broadcast to.
Shape indexDomainOf(mlir::Operation *op);
/// The dimensions of that domain whose own position is the op's index into `dim`.
aten::Dims dimsCountedBy(mlir::Operation *op, std::int64_t dim);

} // namespace atenc::dist
