#pragma once

#include "lib/codegen/Arithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace atenc::codegen {

using Values = llvm::SmallVector<mlir::Value>;

/// The values of sizes and loop indices, by name.
using Bindings = llvm::StringMap<mlir::Value>;

/// An op builder with shorthands for a kernel's integer arithmetic, loops and memory accesses.
class Code : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Test = mlir::arith::CmpIPredicate;

  template <typename Op, typename... Arguments>
  mlir::Value make(Arguments &&...arguments) {
    return createOrFold<Op>(std::forward<Arguments>(arguments)...);
  }

  mlir::Value i64(std::int64_t value) { return integerConstant(*this, getI64Type(), value); }
  mlir::Value add(mlir::Value lhs, mlir::Value rhs) { return make<mlir::arith::AddIOp>(lhs, rhs); }
  mlir::Value add(mlir::Value lhs, std::int64_t rhs) { return add(lhs, i64(rhs)); }
  mlir::Value sub(mlir::Value lhs, mlir::Value rhs) { return make<mlir::arith::SubIOp>(lhs, rhs); }
  mlir::Value mul(mlir::Value lhs, mlir::Value rhs) { return make<mlir::arith::MulIOp>(lhs, rhs); }
  mlir::Value mul(mlir::Value lhs, std::int64_t rhs) { return mul(lhs, i64(rhs)); }
  mlir::Value min(mlir::Value lhs, mlir::Value rhs) { return make<mlir::arith::MinSIOp>(lhs, rhs); }
  mlir::Value max(mlir::Value lhs, mlir::Value rhs) { return make<mlir::arith::MaxSIOp>(lhs, rhs); }
  mlir::Value both(mlir::Value lhs, mlir::Value rhs) { return make<mlir::arith::AndIOp>(lhs, rhs); }
  mlir::Value test(Test test, mlir::Value lhs, mlir::Value rhs) {
    return make<mlir::arith::CmpIOp>(test, lhs, rhs);
  }
  mlir::Value select(mlir::Value condition, mlir::Value ifTrue, mlir::Value ifFalse) {
    return make<mlir::arith::SelectOp>(condition, ifTrue, ifFalse);
  }
  /// Rounds the non-negative `count` down to a multiple of `step`.
  mlir::Value roundDown(mlir::Value count, std::int64_t step);
  mlir::Value evaluate(const SymInt &expression, const Bindings &bindings);
  /// Delinearises `position` into one index for each of `extents`, outermost first.
  Values digitsOf(mlir::Value position, llvm::ArrayRef<mlir::Value> extents);

  /// A loop that carries `state`; `body` gets the index and the state, and returns the next state.
  Values loop(mlir::Value begin, mlir::Value end, std::int64_t step, mlir::ValueRange state,
              llvm::function_ref<Values(mlir::Value, mlir::ValueRange)> body);
  void loop(mlir::Value begin, mlir::Value end, std::int64_t step,
            llvm::function_ref<void(mlir::Value)> body);
  void when(mlir::Value condition, llvm::function_ref<void()> body);
  /// `condition ? common() : rare()`, marked as likely true so that `rare` is laid out as cold
  /// code.
  mlir::Value usually(mlir::Value condition, llvm::function_ref<mlir::Value()> common,
                      llvm::function_ref<mlir::Value()> rare);
  mlir::Value expect(mlir::Value condition, bool outcome);

  /// `element` for a width of 1, or else a vector of it.
  static mlir::Type widened(mlir::Type element, std::int64_t width);
  mlir::Value splat(mlir::Value scalar, std::int64_t width);
  /// 0, 1, ..., width - 1.
  mlir::Value ramp(mlir::Type integer, std::int64_t width);
  mlir::Value lane(mlir::Value vector, std::int64_t position);
  /// The lanes of a vector of i1 as the bits of an integer.
  mlir::Value bitsOf(mlir::Value mask);
  /// Extends or truncates floats or integers to `element`. Integers are zero-extended.
  mlir::Value resize(mlir::Value value, mlir::Type element);

  mlir::Type pointerType() { return mlir::LLVM::LLVMPointerType::get(getContext()); }
  static std::int64_t bytesOf(mlir::Type element);
  mlir::Value address(mlir::Value pointer, mlir::Type element, mlir::Value index);
  /// Loads and stores use storage types, without conversion: see `codegen::storageTypeOf`.
  mlir::Value load(mlir::Value pointer, mlir::Type type);
  void store(mlir::Value value, mlir::Value pointer);

  static constexpr std::int64_t cacheLine = 64;
  /// The innermost cache level to prefetch into (L2 or L1), as `llvm.prefetch` locality values.
  enum class Cache : std::uint8_t { Second = 2, First = 3 };
  /// Starts to fetch the line at `pointer`, which need not be valid.
  void prefetch(mlir::Value pointer, Cache cache, bool isWrite = false);
};

} // namespace atenc::codegen
