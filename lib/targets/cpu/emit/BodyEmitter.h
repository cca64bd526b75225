#pragma once

#include "lib/targets/cpu/emit/KernelModule.h"
#include "lib/targets/cpu/transforms/Dependence.h"

namespace atenc::cpu {

/// One value of a kernel in all lanes of a vector step, in the most telling form that is known.
struct Lanes {
  /// The value of lane 0, or null if only `vector` is known. Alone, it is that of every lane.
  mlir::Value base;
  /// An i64 by which each lane exceeds the one before.
  mlir::Value step;
  /// Or i32s, each less than the width, by which the lanes exceed the base. A running count of
  /// flags has this form, so a load at it is one plain load and a permute.
  mlir::Value offsets;
  mlir::Value vector;

  static Lanes of(mlir::Value value) {
    return llvm::isa<mlir::VectorType>(value.getType()) ? Lanes{.vector = value}
                                                        : Lanes{.base = value};
  }
  bool isUniform() const { return base && !step && !offsets; }
  bool isContiguous() const;
  /// Whether the lanes lie within one vector's width from the base.
  bool isWindow() const { return offsets || isContiguous(); }
};

/// A value whose elements along a loop wait in scratch memory, at `pointer` plus the loop's index.
struct StagedRow {
  mlir::Value value, pointer;
};

/// A pass over a sweep's loops.
struct SweepPass {
  kernel::SweepOp sweep;
  /// The value to combine, if any.
  mlir::Value reduced;
  kernel::Combiner combiner = kernel::Combiner::Add;
  mlir::Type accumulator;
  /// Whether to make the sweep's stores and checks.
  bool hasEffects = true;
  /// The scans to run, each with the value that it starts from.
  llvm::SmallVector<std::pair<kernel::ScanOp, mlir::Value>> scans;
  /// A part of the first loop, or null for all of it.
  mlir::Value begin, end;

  /// All that the sweep does, inside a vector step of `width`.
  static SweepPass whole(Code &code, kernel::SweepOp sweep, std::int64_t width);
};

/// The type in which a reduction or a scan accumulates: f64 where f32 would drift from eager.
mlir::Type accumulatorTypeOf(mlir::Operation *aggregate);

/// Calls `step(index, width, state)` in loops that cover [begin, end), widest first. The range is
/// all of `extent`, or a part that starts at a multiple of every width.
Values
emitVectorLoops(Code &code, mlir::Value begin, mlir::Value end, llvm::ArrayRef<std::int64_t> widths,
                mlir::ValueRange state,
                llvm::function_ref<Values(mlir::Value, std::int64_t, mlir::ValueRange)> step);

/// The widths, from `widest` down to 1, that a loop of `extent` can need.
llvm::SmallVector<std::int64_t> widthsFor(const SymInt &extent, std::int64_t lanes,
                                          std::int64_t widest);

/// Emits a kernel's ops on demand, for one point of the loops around them. A copy is the emitter
/// for a nested loop: it knows what was emitted outside, and what it emits ends with it.
class BodyEmitter {
public:
  BodyEmitter(TaskFrame &frame, const Dependence &dependence, const kernel::Loops &loops = {},
              llvm::ArrayRef<mlir::Value> point = {});

  const Bindings &bindings() const { return bindings_; }
  /// A copy for `width` steps of `loop` at once, from `index`.
  BodyEmitter inside(const kernel::Loop &loop, mlir::Value index, std::int64_t width = 1) const;

  /// Gives `value` from elsewhere, in place of emitting its op.
  void define(mlir::Value value, mlir::Value emitted) { emitted_[value] = Lanes::of(emitted); }
  void skip(mlir::Operation *op) { done_.insert(op); }

  /// Emits `block` for [begin, end) of `loop`, in vectors of up to `widest`.
  void emitRow(mlir::Block &block, const kernel::Loop &loop, mlir::Value begin, mlir::Value end,
               std::int64_t widest, llvm::ArrayRef<StagedRow> staged = {});
  /// Emits here the ops of `block` that do not vary with `loop`, which is about to be opened.
  void hoist(mlir::Block &block, const kernel::Loop &loop, bool withEffects = true);
  /// Emits the stores, checks and sweeps of `block`, and all that they need.
  void emitEffects(mlir::Block &block);
  /// Returns the combined value in its accumulator's type, if there is one.
  mlir::Value emitSweep(const SweepPass &pass);

private:
  // BodyEmitter.cpp
  Lanes get(mlir::Value value);
  mlir::Value vectorOf(const Lanes &lanes);
  mlir::Value offsetsOf(const Lanes &window);
  void emit(mlir::Operation *op);
  Lanes emitIndex(kernel::IndexOp index);
  Lanes emitArithmetic(mlir::Operation *op);
  std::optional<Lanes> keepWindow(mlir::Operation *op, const Lanes &lhs, const Lanes &rhs);
  mlir::Value compareWindow(Code::Test test, const Lanes &window, mlir::Value bound);
  mlir::Value windowFits(const Lanes &window, mlir::Value extent);

  // Accesses.cpp
  mlir::Value emitLoad(kernel::LoadOp load);
  void prefetchAhead(mlir::Value index, mlir::Value address, mlir::Type element, bool isWrite);
  mlir::Value unlessDiscarded(kernel::LoadOp load, mlir::Value address);
  mlir::Value loadWindow(mlir::Value pointer, mlir::Type element, const Lanes &window);
  mlir::Value loadAtEdge(mlir::Value pointer, mlir::Type element, const Lanes &window,
                         const Lanes &predicate);
  mlir::Value loadEachLane(mlir::Value pointer, mlir::Type element, const Lanes &index,
                           const Lanes &predicate);
  mlir::Value laneOf(const Lanes &lanes, std::int64_t lane);
  void emitStore(kernel::StoreOp store);
  void emitCheck(kernel::CheckOp check);

  // Sweeps.cpp
  struct SweepState;
  std::int64_t vectorsPerStep(const SweepPass &pass, const kernel::Loop &loop) const;
  Values emitSweepLoops(const SweepPass &pass, const SweepState &layout, std::size_t depth,
                        mlir::ValueRange state);
  Values emitLastLoop(const SweepPass &pass, const SweepState &layout, mlir::Value begin,
                      mlir::Value end, mlir::ValueRange state);
  mlir::Value accumulate(const SweepPass &pass, const SweepState &layout, mlir::Value accumulator);
  Lanes emitScan(kernel::ScanOp scan);
  Lanes emitRunningCount(const Lanes &flags, mlir::Value &carry);

  TaskFrame &frame_;
  Code &code_;
  const Dependence &dependence_;
  Bindings bindings_;
  std::string vectorLoop_;
  std::int64_t width_ = 1;
  llvm::DenseMap<mlir::Value, Lanes> emitted_;
  llvm::DenseSet<mlir::Operation *> done_;
  /// What each running scan has combined before this step, and once emitted, after it.
  llvm::DenseMap<mlir::Operation *, mlir::Value> carries_;
};

} // namespace atenc::cpu
