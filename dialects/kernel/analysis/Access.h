#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::kernel {

/// A load, a store or an operand of a contraction: a position in a flat buffer.
struct Access {
  mlir::Value buffer;
  SymInt position;
  /// The values that `position` names, such as an index that was loaded.
  llvm::SmallVector<std::pair<llvm::StringRef, mlir::Value>, 1> data;
  mlir::Value predicate;
  /// Null for an operand of a contraction.
  mlir::Operation *op = nullptr;

  /// `op` is a load or a store.
  static Access of(mlir::Operation *op);
  /// Of the value that a load or a store takes as its index.
  static Access at(mlir::Value index);

  mlir::Type element() const { return llvm::cast<BufferType>(buffer.getType()).getElementType(); }
  std::int64_t bytes() const { return llvm::divideCeil(element().getIntOrFloatBitWidth(), 8); }
  bool isStore() const { return llvm::isa_and_present<StoreOp>(op); }

  /// How far the position moves for one step of `loop`. Empty if it is not linear in the loop, or
  /// names a value for which `varies` holds.
  std::optional<SymInt> strideOf(llvm::StringRef loop,
                                 llvm::function_ref<bool(mlir::Value)> varies) const;
  /// The same for a position that names no value, if it is equal at every point of `loops`.
  std::optional<SymInt> uniformStrideOf(const Loop &loop, const Loops &loops) const;
};
using Accesses = llvm::SmallVector<Access, 0>;

/// The loads and stores in and under `block`.
Accesses accessesIn(mlir::Block &block);

} // namespace atenc::kernel
