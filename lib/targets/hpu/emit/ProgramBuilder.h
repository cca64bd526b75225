#pragma once

#include "lib/targets/hpu/Passes.h"

namespace atenc::hpu {

/// Builds the ops of a vector core's program from values that may be scalars or vectors.
class ProgramBuilder : public mlir::ImplicitLocOpBuilder {
public:
  ProgramBuilder(mlir::Location location, mlir::Block *body, std::int64_t lanes)
      : ImplicitLocOpBuilder(atBlockEnd(location, body)), lanes_(lanes) {}

  static bool isVector(mlir::Value value) { return llvm::isa<mlir::VectorType>(value.getType()); }
  std::int64_t lanes() const { return lanes_; }
  mlir::VectorType vectorOf(mlir::Type element) const {
    return mlir::VectorType::get({lanes_}, element);
  }

  mlir::Value toVector(mlir::Value value);
  /// If any of `values` is a vector, splats the scalars among them and returns true.
  bool unify(llvm::MutableArrayRef<mlir::Value> values);
  mlir::Value sizeOf(const SymInt &value);
  mlir::Value truth();

  /// An op of `arith` whose operands have one type.
  template <typename Op>
  mlir::Value binary(mlir::Value lhs, mlir::Value rhs) {
    std::array operands{lhs, rhs};
    unify(operands);
    return createOrFold<Op>(operands[0], operands[1]);
  }
  mlir::Value combine(kernel::Combiner combiner, mlir::Value lhs, mlir::Value rhs);
  /// `mask ? value : otherwise` per lane. A null `mask` is all true.
  mlir::Value select(mlir::Value mask, mlir::Value value, mlir::Value otherwise);
  /// Clones the kernel's scalar `op` with these operands, vectorising it if any is a vector.
  mlir::Value repeat(mlir::Operation *op, llvm::SmallVector<mlir::Value> operands);

private:
  std::int64_t lanes_;
};

/// A reduction's or scan's accumulator, held in loop-carried values. A long float sum also carries
/// an error term (Kahan summation), because the device has no wider type to accumulate in.
class Accumulator {
public:
  /// `type` is the element type of the values that it will be given.
  Accumulator(kernel::Combiner combiner, mlir::Type type, bool isLong);

  kernel::Combiner combiner() const { return combiner_; }
  mlir::Value identity(ProgramBuilder &builder) const;

  /// Appends the initial total, and any error term, to the loop-carried `state`.
  void start(ProgramBuilder &builder, bool inVectors, llvm::SmallVectorImpl<mlir::Value> &state);
  mlir::Value total(llvm::ArrayRef<mlir::Value> state) const { return state[position_]; }
  void add(ProgramBuilder &builder, mlir::Value value,
           llvm::MutableArrayRef<mlir::Value> state) const;

private:
  kernel::Combiner combiner_;
  mlir::Type type_;
  bool compensates_;
  std::size_t position_ = 0;
};

/// Runs dead code elimination, loop-invariant code motion and CSE.
void tidyProgram(TpcOp program);

} // namespace atenc::hpu
