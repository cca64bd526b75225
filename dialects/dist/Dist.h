#pragma once

#include "dialects/aten/Expr.h"
#include "dialects/dist/Distribution.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace atenc::dist {
// NOLINTNEXTLINE(readability-identifier-naming): MLIR hashes an attribute's parameters through it
llvm::hash_code hash_value(const Distributions &distributions);
} // namespace atenc::dist

#include "dialects/dist/Dialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/dist/Attrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/dist/Ops.h.inc"

namespace atenc::dist {

namespace attr {
/// On a function: the number of ranks along each dimension of its mesh.
inline constexpr llvm::StringLiteral mesh = "dist.mesh";
/// On a function that has been partitioned: the rank whose program it is.
inline constexpr llvm::StringLiteral rank = "dist.rank";
/// On an argument, a result or an op: its placement. A value without one is replicated.
inline constexpr llvm::StringLiteral placement = "dist.placement";
/// Once partitioned, on a sharded argument, result or weight: the shape of the whole tensor.
inline constexpr llvm::StringLiteral whole = "dist.whole";
/// Once partitioned, on an argument or a result that is the size of another's sharded dimension.
inline constexpr llvm::StringLiteral wholeSize = "dist.whole_size";
} // namespace attr

/// The mesh of `op`, a function, or of its enclosing function. Throws `Error` if there is no mesh,
/// or if it has more than one dimension.
Mesh meshOf(mlir::Operation *op);

/// Reads an `attr::placement`, which may be null, as a complete distribution.
Distribution distributionIn(mlir::Attribute placement, const Shape &whole, const Mesh &mesh);
PlacementAttr placementAttr(mlir::MLIRContext *context, const Distribution &distribution,
                            const Shape &whole, const Mesh &mesh);
/// The distribution of a value in a function that has not been partitioned.
Distribution distributionOf(mlir::Value value, const Mesh &mesh);

inline bool isCollective(mlir::Operation *op) {
  return llvm::isa<AllReduceOp, AllGatherOp, ReduceScatterOp, AllToAllOp>(op);
}

/// The attributes that every collective has: the whole shape, and the two distributions.
struct Movement {
  explicit Movement(mlir::Operation *collective);

  Shape whole;
  Distribution from, to;
};

} // namespace atenc::dist
