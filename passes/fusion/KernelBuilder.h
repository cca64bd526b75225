#pragma once

#include "passes/fusion/KernelPlanner.h"

#include "llvm/ADT/MapVector.h"

namespace atenc::fusion {

/// Builds the IR of a kernel. The planner has already made every decision.
class KernelBuilder : KernelWalk {
public:
  KernelBuilder(KernelPlan &kernel, FusionPlan &plan);

  /// Returns the call, not yet inserted into a block.
  kernel::CallOp build();

  /// The ops whose run-time checks this kernel performs.
  const llvm::DenseSet<mlir::Operation *> &checkedOps() const { return checked_; }

private:
  /// The body of the call, or of one reduction in it.
  struct Scope {
    mlir::Block *block = nullptr;
    llvm::DenseMap<mlir::Value, llvm::SmallVector<std::pair<Shape, mlir::Value>, 1>> elements;
  };

  /// An index that is assumed to be in range, and the run-time condition that it really is.
  struct AssumedIndex {
    mlir::Value value, isInRange;
  };

  struct CheckedIndex {
    Shape index;
    /// Null if `index` is always in range.
    mlir::Value inRange;
  };

  // KernelBuilder.cpp: the root, and values that are computed element by element.
  void buildStore(mlir::Value value, const Shape &index);
  void buildScatter(aten::PrimScatterOp scatter, const Shape &index);
  kernel::CallOp finish(mlir::Value into);
  mlir::Value element(mlir::Value tensor, const Shape &index);
  mlir::Value operandElement(mlir::Value operand, const Shape &index);
  mlir::Value compute(mlir::Operation *op, const Shape &index);
  mlir::Value computePointwise(mlir::Operation *op, const Shape &index);

  // Accesses.cpp: loads, gathers and their checks.
  kernel::BufferType bufferTypeOf(mlir::Value tensor) const;
  mlir::Value bufferOf(mlir::Value tensor);
  mlir::Value load(mlir::Value tensor, const Shape &index);
  mlir::Value computeGather(aten::PrimGatherOp gather, const Shape &index);
  CheckedIndex checkIndices(mlir::Operation *op, mlir::ValueRange indices, const Shape &index,
                            mlir::Value onlyIf);
  AssumedIndex readIndex(mlir::Operation *op, mlir::Value tensor, const Shape &index,
                         const std::optional<SymInt> &known, const SymInt &size);
  /// The condition under which `index` is in range; null if it always is.
  mlir::Value assumedBy(const Shape &index);
  mlir::Value valueOf(const SymInt &expression);
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);

  // Aggregates.cpp: reductions, scans and contractions.
  mlir::Value computeReduction(aten::PrimReduceOp reduce, const Shape &index);
  mlir::Value computeScan(mlir::Operation *scan, const Shape &index);
  mlir::Value computeContraction(mlir::Operation *matmul, const Shape &index);
  void addEncoding(kernel::ContractOp contract, aten::PrimQuantizedMatmulOp matmul,
                   const Shape &index);
  std::pair<mlir::Value, SymInt> contractionOperand(mlir::Value operand, const Shape &index);
  void sinkIntoSweep();

  Scope &scope() { return reduction_ ? *reduction_ : top_; }

  const kernel::Loops &inner_;
  mlir::ImplicitLocOpBuilder builder_;
  std::unique_ptr<mlir::Block> body_ = std::make_unique<mlir::Block>();
  llvm::MapVector<mlir::Value, mlir::Value> buffers_;
  mlir::Value output_;
  Scope top_;
  Scope *reduction_ = nullptr;
  std::map<std::string, AssumedIndex> assumedIndices_;
  llvm::DenseSet<mlir::Operation *> checked_;
};

} // namespace atenc::fusion
