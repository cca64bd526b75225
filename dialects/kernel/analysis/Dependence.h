#pragma once

#include "dialects/kernel/analysis/Access.h"

#include "llvm/ADT/StringSet.h"

namespace atenc::kernel {

/// Whether `op` is a function that takes tens of cycles, such as an exponential.
bool isCostly(mlir::Operation *op);

/// Which loops each op of a kernel varies with.
class Dependence {
public:
  explicit Dependence(CallOp call);

  bool varies(mlir::Operation *op, llvm::StringRef loop) const {
    return always_.contains(op) || loops_.at(op).contains(loop);
  }

  /// How far an access moves for one step of `loop`; empty if that is not a fixed amount.
  std::optional<SymInt> strideOf(const Access &access, llvm::StringRef loop) const;
  std::optional<SymInt> strideOf(mlir::Value index, llvm::StringRef loop) const {
    return varies(index.getDefiningOp(), loop) ? strideOf(Access::at(index), loop) : 0;
  }

private:
  void visit(mlir::Operation *op, mlir::Value output);

  llvm::DenseMap<mlir::Operation *, llvm::StringSet<>> loops_;
  /// Ops that depend on order: scans, accesses to the result, and what uses them.
  llvm::DenseSet<mlir::Operation *> always_;
};

} // namespace atenc::kernel
