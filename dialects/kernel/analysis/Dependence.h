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

  /// The stride of an access along `loop`; empty if the access has no fixed stride.
  std::optional<SymInt> strideOf(const Access &access, llvm::StringRef loop) const;
  std::optional<SymInt> strideOf(mlir::Value index, llvm::StringRef loop) const {
    return varies(index.getDefiningOp(), loop) ? strideOf(Access::at(index), loop) : 0;
  }

private:
  void visit(mlir::Operation *op, mlir::Value output);

  llvm::DenseMap<mlir::Operation *, llvm::StringSet<>> loops_;
  /// Order-dependent ops, which vary with every loop: scans, contractions, accesses to the result
  /// buffer, and their users.
  llvm::DenseSet<mlir::Operation *> always_;
};

} // namespace atenc::kernel
