#pragma once

#include "dialects/aten/Inference.h"

#include <deque>
#include <set>

namespace atenc::aten {

/// What the builders of one function share.
class FunctionState {
public:
  explicit FunctionState(mlir::func::FuncOp function);

  /// A data-dependent integer with a name that the function does not use yet.
  SymInt newSymbol(Range range = {0, Range::infinity});

  /// Records a guard on `condition` in `block`. Returns false if there already was one.
  bool needsGuard(mlir::Block *block, const SymInt &condition);

private:
  std::set<std::string> usedNames_;
  std::size_t nextSymbol_ = 0;
  std::set<std::pair<mlir::Block *, std::string>> guarded_;
};

/// While a scope lives, the builder functions of Builders.h insert at `builder` on this thread.
/// That lets a formula read like maths, with no builder or location passed through it.
class Scope {
public:
  /// Factories that are given no device use `device`.
  Scope(mlir::OpBuilder &builder, mlir::Location location, FunctionState &state,
        std::string device = hostDevice.str());
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope();

  static Scope &current();

  mlir::OpBuilder &builder() const { return builder_; }
  mlir::Location location() const { return location_; }
  FunctionState &state() const { return state_; }
  const std::string &device() const { return device_; }

  /// Builds an op with the result types that its rules infer; a null operand becomes `aten.none`
  /// and a null attribute is left out. Throws `Error` for what eager refuses.
  mlir::Operation *build(const OpSchema &schema, llvm::ArrayRef<Expr> operands,
                         llvm::ArrayRef<std::pair<llvm::StringRef, mlir::Attribute>> attributes);

  /// Builds the run-time guard of a requirement, unless the block already has it.
  void guard(const Requirement &requirement);

  /// The next data-dependent sizes get these names: those of an op that is being replaced.
  void reuseSymbols(const Shape &symbols) { reused_.assign(symbols.begin(), symbols.end()); }

private:
  SymInt nextSymbol();

  mlir::OpBuilder &builder_;
  mlir::Location location_;
  FunctionState &state_;
  std::string device_;
  std::deque<SymInt> reused_;
  Scope *outer_;
};

} // namespace atenc::aten
