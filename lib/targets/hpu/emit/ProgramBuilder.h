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
  /// Makes all of them vectors if one is, and returns whether.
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
  /// `value` in the lanes of `mask`, which may be null for all.
  mlir::Value select(mlir::Value mask, mlir::Value value, mlir::Value otherwise);
  /// An op like the kernel's scalar `op`, on these operands.
  mlir::Value repeat(mlir::Operation *op, llvm::SmallVector<mlir::Value> operands);

private:
  std::int64_t lanes_;
};

/// A running combination, as the values that its loops carry. A long sum of floats carries its
/// rounding error too, as Kahan showed, because the device has no wider type to sum in.
class Accumulator {
public:
  /// `type` is the element type of the values that it will be given.
  Accumulator(kernel::Combiner combiner, mlir::Type type, bool isLong);

  kernel::Combiner combiner() const { return combiner_; }
  mlir::Value identity(ProgramBuilder &builder) const;

  /// Appends its part of the state, of which the total comes first.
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

/// Moves what a loop need not repeat out of it, and drops what is computed twice or not used.
void tidyProgram(TpcOp program);

} // namespace atenc::hpu
