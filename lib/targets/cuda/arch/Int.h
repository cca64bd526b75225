#pragma once

#include "lib/codegen/Code.h"

namespace atenc::cuda {

using codegen::Bindings;
using codegen::Code;
using codegen::Values;

/// An unsigned integer or an i1 in generated code, with operators that emit ops. A C++ integer
/// takes the type of the other operand.
class Int {
public:
  Int(std::int64_t literal = 0) : literal_(literal) {}
  Int(Code &code, mlir::Value value) : code_(&code), value_(value) {}

  operator mlir::Value() const { return value_; }
  mlir::Type type() const { return value_.getType(); }
  Int constant(std::int64_t value) const {
    return {*code_, codegen::integerConstant(*code_, type(), value)};
  }
  /// Truncates, or extends with zeros.
  Int to(mlir::Type type) const { return {*code_, code_->resize(value_, type)}; }

  friend Int operator+(Int lhs, Int rhs) { return apply<mlir::arith::AddIOp>(lhs, rhs); }
  friend Int operator-(Int lhs, Int rhs) { return apply<mlir::arith::SubIOp>(lhs, rhs); }
  friend Int operator*(Int lhs, Int rhs) { return apply<mlir::arith::MulIOp>(lhs, rhs); }
  friend Int operator/(Int lhs, Int rhs) { return apply<mlir::arith::DivUIOp>(lhs, rhs); }
  friend Int operator%(Int lhs, Int rhs) { return apply<mlir::arith::RemUIOp>(lhs, rhs); }
  friend Int operator&(Int lhs, Int rhs) { return apply<mlir::arith::AndIOp>(lhs, rhs); }
  friend Int operator|(Int lhs, Int rhs) { return apply<mlir::arith::OrIOp>(lhs, rhs); }
  friend Int operator^(Int lhs, Int rhs) { return apply<mlir::arith::XOrIOp>(lhs, rhs); }
  friend Int operator<<(Int lhs, Int rhs) { return apply<mlir::arith::ShLIOp>(lhs, rhs); }
  friend Int operator>>(Int lhs, Int rhs) { return apply<mlir::arith::ShRUIOp>(lhs, rhs); }
  friend Int min(Int lhs, Int rhs) { return apply<mlir::arith::MinUIOp>(lhs, rhs); }
  friend Int operator~(Int value) { return value ^ -1; }

  friend Int operator==(Int lhs, Int rhs) { return compare(Code::Test::eq, lhs, rhs); }
  friend Int operator!=(Int lhs, Int rhs) { return compare(Code::Test::ne, lhs, rhs); }
  friend Int operator<(Int lhs, Int rhs) { return compare(Code::Test::ult, lhs, rhs); }
  friend Int operator<=(Int lhs, Int rhs) { return compare(Code::Test::ule, lhs, rhs); }

  /// `*this ? ifTrue : ifFalse`, for an i1.
  Int choose(Int ifTrue, Int ifFalse) const {
    return apply<mlir::arith::SelectOp>(ifTrue, ifFalse, value_);
  }

private:
  template <typename Op, typename... Leading>
  static Int apply(Int lhs, Int rhs, Leading... leading) {
    if (!lhs.code_)
      lhs = rhs.constant(lhs.literal_);
    if (!rhs.code_)
      rhs = lhs.constant(rhs.literal_);
    return {*lhs.code_, lhs.code_->make<Op>(leading..., lhs.value_, rhs.value_)};
  }
  static Int compare(Code::Test test, Int lhs, Int rhs) {
    return apply<mlir::arith::CmpIOp>(lhs, rhs, test);
  }

  Code *code_ = nullptr;
  mlir::Value value_;
  std::int64_t literal_ = 0;
};

} // namespace atenc::cuda
