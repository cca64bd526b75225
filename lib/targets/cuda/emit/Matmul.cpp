// The generated matmul, which runs where cuBLASLt is absent or cannot take the operands' layout.

#include "dialects/kernel/analysis/Nesting.h"
#include "lib/targets/cuda/emit/LibraryMatmul.h"
#include "lib/targets/cuda/emit/Schedules.h"
#include "lib/targets/cuda/emit/Tile.h"

using namespace mlir;
using atenc::kernel::Combiner;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cuda {

namespace {

/// A thread's accumulators come in runs of this many rows and columns: one shared-memory load each.
constexpr int64_t run = 4;

/// A thread block keeps a tile of the result in registers, and stages slabs (blocks of the K
/// dimension) of both operands in shared memory. It loads the next slab while multiplying this one.
class TiledMatmul {
public:
  /// If an operand comes from a nested call, `computed` is its element, among the body's ops.
  TiledMatmul(Variant &variant, const Body &body, const kernel::Contraction &shape, Value computed)
      : variant_(variant), body_(body), shape_(shape), computed_(computed),
        type_(kernel::ContractOp(shape.contract).getType()) {
    constexpr int64_t large = 128;
    int64_t rows = kernel::typicalValue(kernel::volumeOf(shape.rows));
    int64_t columns = kernel::typicalValue(kernel::volumeOf(shape.columns));
    int64_t largeTiles =
        kernel::typicalValue(kernel::volumeOf(shape.batch)) * (rows / large) * (columns / large);
    if (largeTiles >= busyBlocks / 4 && Code::bytesOf(type_) <= 4) {
      height_ = width_ = large;
      each_ = 2 * run;
      slab_ = 8;
    } else {
      height_ = std::max<int64_t>(powerOfTwoFor(rows, large / 2), 16);
      width_ = std::max<int64_t>(powerOfTwoFor(columns, large / 2), height_ == 16 ? 32 : 16);
    }
    threads_ = height_ * width_ / (each_ * each_);
  }

  void addPhase() const {
    TileGrid grid{shape_.batch, ceilDiv(kernel::volumeOf(shape_.columns), width_),
                  ceilDiv(kernel::volumeOf(shape_.rows), height_)};
    variant_.addPhase(grid.blocks(), threads_, [&](ThreadFrame &frame) {
      auto [batch, column, row] = grid.placeOfBlock(frame, body_);
      int64_t threadsAcross = width_ / each_;
      std::array sides{
          sideOf(frame, shape_.lhs, shape_.rows, height_, row, frame.thread() / threadsAcross),
          sideOf(frame, shape_.rhs, shape_.columns, width_, column,
                 frame.thread() % threadsAcross)};
      finish(batch, sides, multiply(batch, sides));
    });
  }

private:
  /// One operand with its result dimension: the LHS with the rows, or the RHS with the columns.
  struct Side {
    const Access &operand;
    Tile tile;
    bool isAlongDepth = false;
    int64_t size = 0;
    /// The block's first row or column, and this thread's first one relative to the tile.
    Int first, own;
    /// The slab in shared memory, with one line per K step.
    Value shared;

    /// The padding avoids bank conflicts when a slab is stored transposed.
    int64_t pitch() const { return size + run; }
  };
  using Sides = std::array<Side, 2>;

  /// A walk whose groups never pad a row, so that points keep their row-major numbers.
  Walk denseWalk(const Loops &loops, ArrayRef<Access> accesses, int64_t widest) const {
    Walk walk = body_.walkOver(loops, accesses, variant_.assumptions());
    walk.width = std::min(walk.width, widest);
    if (loops.size() > 1 && !variant_.assumptions().assumeMultiple(loops.back().extent, walk.width))
      walk.width = 1;
    return walk;
  }

  Side sideOf(ThreadFrame &frame, const Access &operand, const Loops &loops, int64_t size, Int tile,
              Int thread) const {
    Side side{.operand = operand,
              .isAlongDepth = body_.startOfRun(operand, shape_.depth).has_value(),
              .size = size,
              .first = tile * size,
              .own = thread * run};
    int64_t widest = std::min(run, size * slab_ / threads_);
    side.tile = side.isAlongDepth
                    ? Tile{denseWalk({shape_.depth}, operand, widest), loops, slab_, size}
                    : Tile{denseWalk(loops, operand, widest), {shape_.depth}, size, slab_};
    side.shared = frame.allocateShared(slab_ * side.pitch() * Code::bytesOf(type_));
    return side;
  }

  /// The position within the tile of this thread's `number`th row or column.
  Int placeOf(const Side &side, Int number) const {
    return side.own + (number / run * (side.size * run / each_)) + (number % run);
  }

  /// Loads this thread's share of both slabs at K = `depth`, with zeros out of bounds.
  Values fetch(const Points &batch, const Sides &sides, Int depth) const {
    Values values;
    for (const Side &side : sides) {
      Points points = side.isAlongDepth ? side.tile.pointsOf(batch, depth, side.first)
                                        : side.tile.pointsOf(batch, side.first, depth);
      values.append(isa<BlockArgument>(side.operand.buffer) ? points.read(side.operand)
                                                            : compute(points));
    }
    return values;
  }

  Values compute(Points &points) const {
    ThreadFrame &frame = points.frame();
    return points.map({points.active(), points.get(computed_)}, [&](ValueRange own) {
      return frame.select(own[0], own[1],
                          arith::ConstantOp::create(frame, frame.getZeroAttr(own[1].getType())));
    });
  }

  void stage(ThreadFrame &frame, const Sides &sides, ValueRange fetched) const {
    for (const Side &side : sides) {
      int64_t count = side.size * slab_ / threads_;
      int64_t together = side.isAlongDepth ? 1 : side.tile.across.width;
      for (int64_t point = 0; point < count; point += together) {
        Int line = side.tile.rowOf(frame, point), place = side.tile.columnOf(frame, point);
        if (side.isAlongDepth)
          std::swap(line, place);
        Values values = llvm::map_to_vector(fetched.slice(point, together), [&](Value value) {
          return frame.widen(value, side.operand.element());
        });
        frame.write(frame.element(side.shared, type_, (line * side.pitch()) + place), values);
      }
      fetched = fetched.drop_front(count);
    }
  }

  void addProducts(ThreadFrame &frame, const Sides &sides, Int line, Values &sums) const {
    std::array<Values, 2> factors;
    for (auto [side, values] : llvm::zip_equal(sides, factors))
      for (int64_t number = 0; number < each_; number += run)
        values.append(
            frame.read(frame.element(side.shared, type_,
                                     (line * side.pitch()) + placeOf(side, frame.index(number))),
                       type_, run));
    for (auto [position, sum] : llvm::enumerate(sums)) {
      Value left = factors[0][position / each_], right = factors[1][position % each_];
      sum = isa<FloatType>(type_) ? math::FmaOp::create(frame, left, right, sum)
                                  : frame.add(sum, frame.mul(left, right));
    }
  }

  /// The main loop over K. Returns this thread's accumulators, in row-major order.
  Values multiply(const Points &batch, const Sides &sides) const {
    ThreadFrame &frame = batch.frame();
    size_t results = each_ * each_;
    Values state(results, codegen::identityOf(frame, Combiner::Add, type_));
    state.append(fetch(batch, sides, frame.index(0)));
    auto multiplySlab = [&](Int depth, ValueRange carried) {
      frame.barrier();
      stage(frame, sides, carried.drop_front(results));
      frame.barrier();
      Values fetched = fetch(batch, sides, depth + slab_);
      for (Value value : fetched)
        frame.demand(value);
      // ptxas unrolls this loop further, at less cost than LLVM would.
      constexpr int64_t linesAtOnce = 2;
      Values next = frame.count(0, frame.index(slab_), linesAtOnce, carried.take_front(results),
                                [&](Int first, ValueRange before) {
                                  Values sums(before);
                                  for (Int line : spaced(first, linesAtOnce, 1))
                                    addProducts(frame, sides, line, sums);
                                  return sums;
                                });
      next.append(fetched);
      return next;
    };
    state = frame.count(0, frame.position(shape_.depth.extent), slab_, state, multiplySlab);
    state.truncate(results);
    return state;
  }

  /// Emits the epilogue once, in a loop over the runs of accumulators. Registers cannot be indexed,
  /// so each iteration rotates the next run to the front.
  void finish(const Points &batch, const Sides &sides, const Values &sums) const {
    ThreadFrame &frame = batch.frame();
    Walk columns = denseWalk(shape_.columns, accessesIn(body_.block()), run);
    int64_t runsInRow = each_ / run;
    frame.count(0, frame.index(each_ * runsInRow), 1, sums, [&](Int number, ValueRange left) {
      Int row = sides[0].first + placeOf(sides[0], number / runsInRow);
      Int column = sides[1].first + placeOf(sides[1], number % runsInRow * run);
      Points points = batch.inside({shape_.rows}, row)
                          .inside(columns, spaced(column / columns.width, run / columns.width, 1));
      points.define(shape_.contract->getResult(0), left.take_front(run));
      points.emitEffects(body_.block());
      Values rotated(left);
      std::rotate(rotated.begin(), rotated.begin() + run, rotated.end());
      return rotated;
    });
  }

  Variant &variant_;
  const Body &body_;
  const kernel::Contraction &shape_;
  Value computed_;
  Type type_;
  /// The tile's height and width, the rows and columns per thread, and the K extent of a slab.
  int64_t height_ = 0, width_ = 0, each_ = run, slab_ = 16;
  int64_t threads_ = 0;
};

/// A detached copy of the call, with a sweep in place of its contraction, and the `thin` loops
/// innermost, so that the points that read the same part of the large operand run together.
OwningOpRef<kernel::CallOp> asReduction(kernel::CallOp call, const Loops &thin) {
  OwningOpRef<kernel::CallOp> copy = call.clone();
  Loops domain = call.getDomain();
  llvm::erase_if(domain, [&](const Loop &loop) { return llvm::is_contained(thin, loop); });
  llvm::append_range(domain, thin);
  copy->setDomainAttr(aten::encode(call.getContext(), domain));

  kernel::ContractOp contract = *copy->getOps<kernel::ContractOp>().begin();
  Code code(contract.getLoc(), contract);
  auto sweep = kernel::SweepOp::create(code, contract.getType(), contract.getLoops(),
                                       kernel::CombinerAttr::get(code.getContext(), Combiner::Add));
  code.createBlock(&sweep.getRegion());
  auto factor = [&](Value buffer, const SymInt &position) {
    return code.resize(kernel::buildElement(code, buffer, position), contract.getType());
  };
  Value left = factor(contract.getLhs(), contract.getLhsIndex());
  Value right = factor(contract.getRhs(), contract.getRhsIndex());
  kernel::YieldOp::create(code, codegen::combine(code, Combiner::Mul, left, right));
  contract->replaceAllUsesWith(sweep);
  contract.erase();
  for (kernel::CallOp nested : llvm::make_early_inc_range(copy->getOps<kernel::CallOp>()))
    nested.erase();
  return copy;
}

void scheduleTiles(KernelModule &kernel, kernel::CallOp call, bool isTransposed) {
  OwningOpRef<kernel::CallOp> copy = call.clone();
  kernel::Contraction shape(*copy);
  if (isTransposed)
    shape.transpose();
  Code code(call.getLoc(), shape.contract);
  Value computed;
  for (const Access *operand : {&shape.lhs, &shape.rhs})
    if (!isa<BlockArgument>(operand->buffer))
      computed = kernel::buildElement(code, operand->buffer, operand->position);
  // Only the nested call's type is still needed, and its accesses would mislead the analyses.
  for (kernel::CallOp nested : copy->getOps<kernel::CallOp>())
    nested.getBody()->clear();
  Body body(*copy);
  kernel.addVariants(1, {.onAlignment = true}, [&](Variant &variant) {
    TiledMatmul(variant, body, shape, computed).addPhase();
  });
}

} // namespace

void scheduleMatmul(KernelModule &kernel, const Body &body) {
  constexpr int64_t thickestThin = 4;
  kernel::Contraction shape(body.call());
  if (!shape.rows.empty() && shape.rows.back() == body.domain().back())
    shape.transpose();
  auto most = [](const Loops &loops) { return kernel::volumeOf(loops).range().max; };
  const Loops &thinner = most(shape.rows) <= most(shape.columns) ? shape.rows : shape.columns;
  // A matrix-vector multiply is memory-bound, so cuBLASLt could not make up for a second launch.
  if (most(thinner) > 1 && body.call().getOps<kernel::CallOp>().empty() &&
      scheduleLibraryMatmul(kernel, body, shape))
    kernel.setWhen(KernelModule::Entry::When::WithoutLibrary);
  if (most(thinner) <= thickestThin)
    return scheduleSweeps(kernel, Body(*asReduction(body.call(), thinner)));
  scheduleTiles(kernel, body.call(), shape.isTransposed);
}

} // namespace atenc::cuda
