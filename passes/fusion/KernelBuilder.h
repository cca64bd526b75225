#pragma once

#include "passes/fusion/FusionPlan.h"
#include "passes/fusion/LoopNest.h"

#include "llvm/ADT/MapVector.h"

namespace atenc::fusion {

/// One attempt at the kernel that computes `root`. It asks for the root's element at the domain's
/// index, and each op asks its operands in turn, until a value that is stored answers with a load.
/// When an op turns out not to fit, it is marked as stored and `StartOver` is thrown.
class KernelBuilder {
public:
  KernelBuilder(mlir::Operation *root, FusionPlan &plan, LoopNest &nest);

  /// The call, which is in no block yet.
  kernel::CallOp build();

  /// The ops whose checks the kernel makes.
  const llvm::DenseSet<mlir::Operation *> &checkedOps() const { return checked_; }

private:
  /// The body of the call, or of one reduction in it.
  struct Scope {
    mlir::Block *block = nullptr;
    kernel::Loops loops;
    llvm::DenseMap<mlir::Value, llvm::SmallVector<std::pair<Shape, mlir::Value>, 1>> elements;
  };

  /// An index of a gather that may be out of range. Under a name of its own it counts as in range,
  /// which lets views simplify; in return, each load that uses the name is predicated.
  struct Assumption {
    /// What the name stands for: an expression, or else data.
    std::optional<SymInt> expression;
    mlir::Value data;
    mlir::Value holds;
  };

  struct CheckedIndex {
    Shape index;
    /// Null if it is always in range.
    mlir::Value inRange;
  };

  // KernelBuilder.cpp: the root, and values that are computed element by element.
  void buildStore(mlir::Value value, mlir::Value destination);
  void buildScatter(aten::PrimScatterOp scatter);
  kernel::CallOp finish(mlir::Value into);
  mlir::Value element(mlir::Value tensor, const Shape &index);
  mlir::Value operandElement(mlir::Value operand, const Shape &index);
  void storeIfWasteful(mlir::Operation *op, const Shape &index);
  mlir::Value compute(mlir::Operation *op, const Shape &index);
  mlir::Value computePointwise(mlir::Operation *op, const Shape &index);
  [[noreturn]] void store(mlir::Operation *op);
  void splitIfTooManyInputs(mlir::Operation *op, std::size_t inputsBefore);

  // Accesses.cpp: loads, gathers and their checks.
  mlir::Value bufferOf(mlir::Value tensor);
  mlir::Value load(mlir::Value tensor, const Shape &index);
  mlir::Value computeGather(aten::PrimGatherOp gather, const Shape &index);
  CheckedIndex checkIndices(mlir::Operation *op, mlir::ValueRange indices, const Shape &index,
                            mlir::Value onlyIf);
  std::pair<SymInt, Assumption> readIndex(mlir::Value tensor, const Shape &index,
                                          const SymInt &size, bool wraps);
  /// The condition under which `index` is in range; null if it always is.
  mlir::Value assumedBy(const Shape &index);
  SymInt resolve(const SymInt &expression) const;
  mlir::Value valueOf(const SymInt &expression);
  mlir::Value both(mlir::Value lhs, mlir::Value rhs);

  // Aggregates.cpp: reductions, scans and contractions, each of which constrains the schedule.
  mlir::Value computeReduction(aten::PrimReduceOp reduce, const Shape &index);
  mlir::Value computeScan(mlir::Operation *scan, const Shape &index);
  mlir::Value computeContraction(aten::PrimMatmulOp matmul, const Shape &index);
  std::pair<mlir::Value, SymInt> contractionOperand(mlir::Value operand, const Shape &index,
                                                    const kernel::Loops &mustBeLinear);
  bool isPlainIndex(const Shape &index);
  bool claimInnerLoops(const kernel::Loops &inner, bool inThisOrder);
  kernel::Loops outerLoops() const;
  void sinkIntoSweep();

  Scope &scope() { return reduction_ ? *reduction_ : top_; }

  mlir::Operation *root_;
  FusionPlan &plan_;
  LoopNest &nest_;
  Group group_;
  mlir::ImplicitLocOpBuilder builder_;
  std::unique_ptr<mlir::Block> body_ = std::make_unique<mlir::Block>();
  llvm::MapVector<mlir::Value, mlir::Value> buffers_;
  mlir::Value output_;
  /// Of the ops inlined so far, the one that brought in the most inputs, and how many.
  std::pair<mlir::Operation *, std::size_t> widest_{nullptr, 0};

  Scope top_;
  Scope *reduction_ = nullptr;
  /// The loops of the domain that go inside reductions and scans, once the first has chosen them.
  std::optional<kernel::Loops> inner_;
  bool innerOrderMatters_ = false;
  bool hasContraction_ = false;

  std::map<std::string, Assumption> assumptions_;
  llvm::DenseSet<mlir::Operation *> checked_;
  /// Whether the path from the root may skip elements of the op that is being computed.
  bool skipsElements_ = false;
  int depth_ = 0;
  /// For a write to a mutated input: the element that is written.
  Shape writtenIndex_;
};

} // namespace atenc::fusion
