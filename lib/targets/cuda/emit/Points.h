#pragma once

#include "lib/targets/cuda/emit/Body.h"
#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// The points of a kernel that one thread works on at once. It emits each op on demand for all of
/// them, so their loads are in flight together, and those of a group become one.
/// What a copy emits is unknown to the original, so a copy serves for a loop or a branch.
class Points {
public:
  /// One point, outside all loops.
  Points(ThreadFrame &frame, const Body &body);

  /// For each of `groups` of `walk`, each of these points, with each step of the group. A group's
  /// number may be past the end unless it is `inRange`.
  Points inside(const Walk &walk, llvm::ArrayRef<Int> groups, bool inRange = false) const;
  /// The same points, of which those whose flag is false touch no memory and make no check.
  Points onlyIf(llvm::ArrayRef<mlir::Value> flags) const;

  std::size_t size() const { return active_.size(); }
  ThreadFrame &frame() const { return *frame_; }
  /// These give a value for each point.
  const Values &active() const { return active_; }
  Values get(mlir::Value value);
  Values positions(const Access &access);
  Values positions(const SymInt &expression) { return positions(Access{.position = expression}); }
  /// Active, and the access has no predicate that is false.
  Values predicates(const Access &access);
  /// 0 where it is not made.
  Values read(const Access &access);
  /// The same from scratch memory, which an earlier phase has filled.
  Values read(mlir::Value pointer, mlir::Type element, const SymInt &position);

  void write(const Access &store, llvm::ArrayRef<mlir::Value> values);
  /// Gives `value` from elsewhere, in place of emitting its op.
  void define(mlir::Value value, Values emitted) { emitted_[value] = std::move(emitted); }
  /// Emits `op` if it is a store or a check.
  void emitEffect(mlir::Operation &op);
  void emitEffects(mlir::Block &block);
  void emitChecks(mlir::Block &block);

  /// Calls `emit` with each point's `operands`, except where the point before has the same.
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
  /// Each run of this many points steps along `groupLoop_`, from a multiple of it.
  std::int64_t groupWidth_ = 1;
  kernel::Loop groupLoop_;
};

/// `count` numbers from `first` on, `stride` apart.
llvm::SmallVector<Int> spaced(Int first, std::int64_t count, std::int64_t stride);

} // namespace atenc::cuda
