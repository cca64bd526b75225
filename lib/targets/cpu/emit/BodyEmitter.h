#pragma once

#include "lib/targets/cpu/emit/KernelModule.h"
#include "lib/targets/cpu/transforms/Dependence.h"

namespace atenc::cpu {

/// A kernel value across the lanes of one vector iteration, in the most specific form known:
/// uniform (`base`), affine (`base`, `step`), a window (`base`, `offsets`) or a general `vector`.
struct Lanes {
  /// Lane 0's value, or null if only `vector` is known. Uniform without `step` and `offsets`.
  mlir::Value base;
  /// The i64 stride from one lane to the next.
  mlir::Value step;
  /// Instead of `step`: per-lane i32 offsets from `base`, each less than the vector width. A prefix
  /// sum of a mask has this form, so a load at that index is one contiguous load and a permute.
  mlir::Value offsets;
  mlir::Value vector;
  /// Beside `vector`, if the lanes lie at known distances from lane 0: its value, and the
  /// distances.
  mlir::Value first;
  llvm::SmallVector<std::int64_t, 0> pattern;

  static Lanes of(mlir::Value value) {
    return llvm::isa<mlir::VectorType>(value.getType()) ? Lanes{.vector = value}
                                                        : Lanes{.base = value};
  }
  bool isUniform() const { return base && !step && !offsets; }
  bool isContiguous() const;
  /// Whether all lanes lie in [base, base + vector width).
  bool isWindow() const { return offsets || isContiguous(); }
};

/// A value precomputed along a loop into scratch memory: iteration `i` is at `pointer[i]`.
struct StagedRow {
  mlir::Value value, pointer;
};

/// A pass over a sweep's loops.
struct SweepPass {
  kernel::SweepOp sweep;
  /// The value to reduce, if any.
  mlir::Value reduced;
  kernel::Combiner combiner = kernel::Combiner::Add;
  mlir::Type accumulator;
  /// Whether to emit the sweep's stores and checks.
  bool hasEffects = true;
  /// The scans to run, each with its initial value.
  llvm::SmallVector<std::pair<kernel::ScanOp, mlir::Value>> scans;
  /// A subrange of the outermost loop, or null for the whole loop.
  mlir::Value begin, end;

  /// A pass that does all of the sweep's work, inside an outer loop vectorised by `width`.
  static SweepPass whole(Code &code, kernel::SweepOp sweep, std::int64_t width);
};

/// The type in which a reduction or a scan accumulates: f64 where f32 would drift from eager.
mlir::Type accumulatorTypeOf(mlir::Operation *aggregate);

/// Calls `step(index, width, state)` in loops that cover [begin, end), widest first. The range is
/// the whole extent given to `widthsFor`, or a part that starts at a multiple of every width.
Values
emitVectorLoops(Code &code, mlir::Value begin, mlir::Value end, llvm::ArrayRef<std::int64_t> widths,
                mlir::ValueRange state,
                llvm::function_ref<Values(mlir::Value, std::int64_t, mlir::ValueRange)> step);

/// The vector widths, from `widest` down to 1, for the main and remainder loops over `extent`.
llvm::SmallVector<std::int64_t> widthsFor(const SymInt &extent, std::int64_t lanes,
                                          std::int64_t widest);

/// Emits a kernel's ops on demand, for one iteration of the enclosing loops. Copy it to enter a
/// nested loop: the copy reuses values emitted outside, and its own values do not leak out.
class BodyEmitter {
public:
  BodyEmitter(TaskFrame &frame, const Dependence &dependence, const kernel::Loops &loops = {},
              llvm::ArrayRef<mlir::Value> point = {});

  const Bindings &bindings() const { return bindings_; }
  /// A copy of this emitter for `width` iterations of `loop` at once, starting at `index`.
  BodyEmitter inside(const kernel::Loop &loop, mlir::Value index, std::int64_t width = 1) const;

  /// Binds `value` to `emitted`, so that its defining op is not emitted.
  void define(mlir::Value value, mlir::Value emitted) { emitted_[value] = Lanes::of(emitted); }
  void skip(mlir::Operation *op) { done_.insert(op); }

  /// Emits `block` for [begin, end) of `loop`, in vectors of up to `widest`.
  void emitRow(mlir::Block &block, const kernel::Loop &loop, mlir::Value begin, mlir::Value end,
               std::int64_t widest, llvm::ArrayRef<StagedRow> staged = {});
  /// Emits the ops of `block` that are invariant in `loop`. Call it before opening the loop.
  void hoist(mlir::Block &block, const kernel::Loop &loop, bool withEffects = true);
  /// Emits the stores, checks and sweeps of `block`, and all that they need.
  void emitEffects(mlir::Block &block);
  /// Prefetches the start of each row that is loaded along `loop`, if `wanted`.
  void prefetchRows(mlir::Block &block, const kernel::Loop &loop, mlir::Value wanted);
  /// The value of a uniform `value`.
  mlir::Value scalarOf(mlir::Value value) { return get(value).base; }
  /// Returns the reduction's result in its accumulator type, or null if there is no reduction.
  mlir::Value emitSweep(const SweepPass &pass);

private:
  // BodyEmitter.cpp
  Lanes get(mlir::Value value);
  mlir::Value vectorOf(const Lanes &lanes);
  mlir::Value offsetsOf(const Lanes &window);
  void emit(mlir::Operation *op);
  Lanes emitIndex(kernel::IndexOp index);
  llvm::SmallVector<std::int64_t, 0> patternOf(const SymInt &expression) const;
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
  mlir::Value loadPattern(mlir::Value pointer, mlir::Type element, const Lanes &index,
                          const Lanes &predicate, mlir::Value extent);
  Values addressesOf(mlir::Value pointer, mlir::Type element, const Lanes &index,
                     const Lanes &predicate, mlir::Value otherwise);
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
  /// Each active scan's carry: its total before this iteration, updated when the scan is emitted.
  llvm::DenseMap<mlir::Operation *, mlir::Value> carries_;
};

} // namespace atenc::cpu
