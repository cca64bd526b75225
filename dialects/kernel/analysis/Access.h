#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::kernel {

/// A load, a store or an operand of a contraction: a position in a flat buffer.
struct Access {
  mlir::Value buffer;
  SymInt position;
  /// The SSA values bound to symbols in `position`, such as an index loaded from memory.
  llvm::SmallVector<std::pair<llvm::StringRef, mlir::Value>, 1> data;
  mlir::Value predicate;
  /// Null for an operand of a contraction.
  mlir::Operation *op = nullptr;

  /// `op` is a load or a store.
  static Access of(mlir::Operation *op);
  /// An access with only `position` and `data` set, from the index operand of a load or a store.
  static Access at(mlir::Value index);

  mlir::Type element() const { return llvm::cast<BufferType>(buffer.getType()).getElementType(); }
  std::int64_t bytes() const { return llvm::divideCeil(element().getIntOrFloatBitWidth(), 8); }
  bool isStore() const { return llvm::isa_and_present<StoreOp>(op); }

  /// The stride of `position` along `loop`. Empty if `position` is not linear in the loop, or if
  /// `varies` holds for any value in `data`.
  std::optional<SymInt> strideOf(llvm::StringRef loop,
                                 llvm::function_ref<bool(mlir::Value)> varies) const;
  /// The stride along `loop`, if `data` is empty and the stride is invariant in all of `loops`.
  std::optional<SymInt> uniformStrideOf(const Loop &loop, const Loops &loops) const;
};
/// Whether points that differ in `loop` access different elements, which holds if the loop's index
/// is a mixed-radix digit of `position`.
bool separates(const Loop &loop, const SymInt &position);

using Accesses = llvm::SmallVector<Access, 0>;

/// The loads and stores in and under `block`.
Accesses accessesIn(mlir::Block &block);

} // namespace atenc::kernel
