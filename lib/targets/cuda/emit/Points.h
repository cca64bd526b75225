#pragma once

#include "lib/targets/cuda/emit/Body.h"
#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// The iterations (points) of a kernel that one thread handles at once. Each op is emitted on
/// demand for all points, so their loads are in flight together, and a group's loads merge into one
/// vector load. Values that a copy emits stay local to it, so use a copy inside a loop or a branch.
class Points {
public:
  /// One point, outside all loops.
  Points(ThreadFrame &frame, const Body &body);

  /// Enters the loops of `walk`. The new points are ordered by group, then existing point, then
  /// step within the group. Group numbers are bounds-checked unless `inRange` is set.
  Points inside(const Walk &walk, llvm::ArrayRef<Int> groups, bool inRange = false) const;
  /// A copy in which points whose flag is false are inactive: no memory accesses and no checks.
  Points onlyIf(llvm::ArrayRef<mlir::Value> flags) const;

  std::size_t size() const { return active_.size(); }
  ThreadFrame &frame() const { return *frame_; }
  /// These give a value for each point.
  const Values &active() const { return active_; }
  Values get(mlir::Value value);
  Values positions(const Access &access);
  Values positions(const SymInt &expression) { return positions(Access{.position = expression}); }
  /// Whether each point performs `access`: it is active, and any predicate of the access holds.
  Values predicates(const Access &access);
  /// Loads a value for each point, or 0 where the point does not perform the access.
  Values read(const Access &access);
  /// Loads from scratch memory that an earlier phase has filled.
  Values read(mlir::Value pointer, mlir::Type element, const SymInt &position);

  void write(const Access &store, llvm::ArrayRef<mlir::Value> values);
  /// Binds `value` to `emitted`, so that its defining op is not emitted.
  void define(mlir::Value value, Values emitted) { emitted_[value] = std::move(emitted); }
  /// Emits `op` if it is a store or a check.
  void emitEffect(mlir::Operation &op);
  void emitEffects(mlir::Block &block);
  void emitChecks(mlir::Block &block);

  /// Calls `emit` with each point's `operands`, reusing the previous point's result if they match.
  Values map(llvm::ArrayRef<Values> operands,
             llvm::function_ref<mlir::Value(mlir::ValueRange)> emit) const;

private:
  Values emit(mlir::Operation *op);
  Values evaluate(const Access &access, std::size_t step, bool isPosition);
  /// How many adjacent points `access` can serve with one instruction.
  std::size_t widthOf(const Access &access, mlir::Type element) const;
  Values readFrom(mlir::Value pointer, mlir::Type stored, const Access &access);
  void emitCheck(kernel::CheckOp check);

  ThreadFrame *frame_;
  const Body *body_;
  Values active_;
  llvm::StringMap<Values> indices_;
  llvm::DenseMap<mlir::Value, Values> emitted_;
  /// Points come in aligned groups of this many consecutive iterations of `groupLoop_`.
  std::int64_t groupWidth_ = 1;
  kernel::Loop groupLoop_;
};

/// `count` numbers from `first` on, `stride` apart.
llvm::SmallVector<Int> spaced(Int first, std::int64_t count, std::int64_t stride);

} // namespace atenc::cuda
