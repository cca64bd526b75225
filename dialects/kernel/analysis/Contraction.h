#pragma once

#include "dialects/kernel/analysis/Access.h"

namespace atenc::kernel {

inline bool hasContraction(CallOp call) { return !call.getOps<ContractOp>().empty(); }

/// A kernel's contraction as a batch of matrix multiplications, `lhs` by `rhs`.
struct Contraction {
  explicit Contraction(CallOp call);

  /// Swaps LHS with RHS and rows with columns. Targets use this to make the column loop the one
  /// along which the result is contiguous.
  void transpose();

  /// Whether neither operand's index depends on `loop`. Such loops count as batch loops.
  bool isBroadcast(const Loop &loop) const {
    return !lhs.position.dependsOn(loop.name) && !rhs.position.dependsOn(loop.name);
  }

  ContractOp contract;
  Access lhs, rhs;
  /// The domain's loops by role, each list in domain order. Only `lhs` depends on the row loops,
  /// and only `rhs` on the column loops.
  Loops batch, rows, columns;
  Loop depth;
  /// Whether `lhs` is the op's right operand.
  bool isTransposed = false;
};

} // namespace atenc::kernel
