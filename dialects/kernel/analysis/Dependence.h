#pragma once

#include "dialects/kernel/Kernel.h"

#include "llvm/ADT/StringSet.h"

namespace atenc::lowering {

/// Whether `op` is a function that takes tens of cycles, such as an exponential.
bool isCostly(mlir::Operation *op);

/// Which loops each op of a kernel varies with.
class Dependence {
public:
  explicit Dependence(kernel::CallOp call);

  bool varies(mlir::Operation *op, llvm::StringRef loop) const {
    return always_.contains(op) || loops_.at(op).contains(loop);
  }

  /// How far `index` moves for one step of `loop`; empty if that is not a fixed amount.
  std::optional<SymInt> strideOf(mlir::Value index, llvm::StringRef loop) const;

private:
  void visit(mlir::Operation *op, mlir::Value output);

  llvm::DenseMap<mlir::Operation *, llvm::StringSet<>> loops_;
  /// Ops that depend on order: scans, accesses to the result, and what uses them.
  llvm::DenseSet<mlir::Operation *> always_;
};

} // namespace atenc::lowering
