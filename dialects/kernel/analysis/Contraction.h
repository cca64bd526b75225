#pragma once

#include "dialects/kernel/analysis/Access.h"

namespace atenc::kernel {

inline bool hasContraction(CallOp call) { return !call.getOps<ContractOp>().empty(); }

/// A kernel's contraction as a batch of matrix multiplications, `lhs` by `rhs`.
struct Contraction {
  explicit Contraction(CallOp call);

  /// Swaps the operands, and the rows with the columns. A target does so to have the columns run
  /// along the result's memory.
  void transpose();

  /// Whether neither operand moves along `loop`, which is then among the batch's.
  bool isBroadcast(const Loop &loop) const {
    return !lhs.position.dependsOn(loop.name) && !rhs.position.dependsOn(loop.name);
  }

  ContractOp contract;
  Access lhs, rhs;
  /// The domain's loops, each kind in the domain's order. Only `lhs` moves along the rows, and only
  /// `rhs` along the columns.
  Loops batch, rows, columns;
  Loop depth;
  /// Whether `lhs` is the op's right operand.
  bool isTransposed = false;
};

} // namespace atenc::kernel
