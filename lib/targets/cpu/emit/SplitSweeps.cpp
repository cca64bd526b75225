#include "lib/targets/cpu/emit/SplitSweeps.h"

#include "lib/targets/cpu/emit/BodyEmitter.h"
#include "lib/targets/cpu/transforms/Cycles.h"

using namespace mlir;
using atenc::kernel::Loops;

namespace atenc::cpu {
namespace {

constexpr int64_t chunks = 64;

kernel::Combiner combinerOf(Operation *aggregate) {
  return aggregate->getAttrOfType<kernel::CombinerAttr>("combiner").getValue();
}

class Splitter {
public:
  Splitter(KernelModule &kernel, const Dependence &dependence)
      : kernel_(kernel), dependence_(dependence), body_(*kernel.call().getBody()),
        domain_(kernel.call().getDomain()) {
    body_.walk([&](Operation *op) {
      if (isa<kernel::ScanOp, kernel::SweepOp>(op) && op->getNumResults())
        aggregates_.push_back(op);
    });
  }

  void emit() {
    kernel_.launch().sharedBytes = std::ssize(aggregates_) * kernel::volumeOf(domain_) * chunks * 8;
    for (size_t known = 0; known < aggregates_.size(); ++known)
      emitPartials(known);
    // The last phase does the stores. Its chunk 0 also does the stores outside the sweep.
    auto sweeps = llvm::to_vector(body_.getOps<kernel::SweepOp>());
    kernel::SweepOp storing = sweeps.back().getResult() ? nullptr : sweeps.back();
    addPhase(storing, aggregates_.size(), [&](Task &task) {
      if (storing) {
        task.emitter.emitSweep(task.pass);
        task.emitter.skip(storing);
      }
      Code &code = task.frame.code;
      code.when(code.test(Code::Test::eq, task.chunk, code.i64(0)),
                [&] { task.emitter.emitEffects(body_); });
    });
  }

private:
  struct Task {
    TaskFrame &frame;
    BodyEmitter emitter;
    Value chunk;
    /// Covers this chunk of the phase's sweep, and runs the scans whose partial results are known.
    SweepPass pass;
  };

  void emitPartials(size_t position) {
    Operation *aggregate = aggregates_[position];
    auto scan = dyn_cast<kernel::ScanOp>(aggregate);
    addPhase(scan ? scan.getParentOp() : cast<kernel::SweepOp>(aggregate), position,
             [&](Task &task) {
               if (scan) {
                 task.pass.reduced = scan.getValue();
                 task.pass.combiner = scan.getCombiner();
                 task.pass.accumulator = accumulatorTypeOf(scan);
                 task.pass.hasEffects = false;
               }
               task.frame.code.store(task.emitter.emitSweep(task.pass),
                                     partial(task, position, task.chunk));
             });
  }

  /// Adds a phase with a task per chunk of `sweep`, which may be null. Earlier phases have computed
  /// the partial results of the first `known` aggregates.
  void addPhase(kernel::SweepOp sweep, size_t known, function_ref<void(Task &)> body) {
    Shape grid = extentsOf(domain_);
    grid.emplace_back(sweep ? chunks : 1);
    int64_t lanes = kernel_.processor().lanes();
    SymInt cycles = sweep ? kernel::volumeOf(domain_) * kernel::volumeOf(sweep.getLoops()) *
                                cyclesOf(*sweep.getBody())
                          : SymInt(0);
    kernel_.addPhase(grid, ceilDiv(cycles, lanes), [&](TaskFrame &frame, ArrayRef<Value> point) {
      Code &code = frame.code;
      frame.walksInOrder = true;
      Task task{frame, BodyEmitter(frame, dependence_, domain_, point.drop_back()), point.back()};
      if (sweep) {
        task.pass = SweepPass::whole(code, sweep, 1);
        task.pass.scans.clear();
        Loops loops = sweep.getLoops();
        int64_t unit = loops.size() == 1 ? 4 * lanes : 1;
        std::tie(task.pass.begin, task.pass.end) = partOf(
            frame, loops.front(), task.chunk, ceilDiv(loops.front().extent, chunks * unit) * unit);
      }
      for (auto [position, aggregate] : llvm::enumerate(ArrayRef(aggregates_).take_front(known))) {
        if (auto scan = dyn_cast<kernel::ScanOp>(aggregate)) {
          task.pass.scans.emplace_back(scan, combinePartials(task, position, task.chunk));
        } else {
          Value result = aggregate->getResult(0);
          task.emitter.define(result, code.resize(combinePartials(task, position, code.i64(chunks)),
                                                  result.getType()));
        }
      }
      body(task);
    });
  }

  Value partial(Task &task, size_t aggregate, Value chunk) {
    Code &code = task.frame.code;
    SymInt point =
        static_cast<int64_t>(aggregate) * kernel::volumeOf(domain_) + kernel::positionIn(domain_);
    Value position = code.add(code.evaluate(point * chunks, task.emitter.bindings()), chunk);
    return code.address(task.frame.sharedScratch, code.getI64Type(), position);
  }

  Value combinePartials(Task &task, size_t aggregate, Value count) {
    Code &code = task.frame.code;
    Type type = accumulatorTypeOf(aggregates_[aggregate]);
    kernel::Combiner combiner = combinerOf(aggregates_[aggregate]);
    return code
        .loop(code.i64(0), count, 1, codegen::identityOf(code, combiner, type),
              [&](Value chunk, ValueRange sum) {
                return Values{codegen::combine(code, combiner, sum[0],
                                               code.load(partial(task, aggregate, chunk), type))};
              })
        .front();
  }

  KernelModule &kernel_;
  const Dependence &dependence_;
  Block &body_;
  Loops domain_;
  /// The reductions and scans, in dependency order.
  SmallVector<Operation *> aggregates_;
};

} // namespace

bool shouldSplitSweeps(kernel::CallOp call) {
  constexpr int64_t enoughPoints = 8;
  constexpr int64_t longSweep = 1 << 15;
  return kernel::volumeOf(call.getDomain()).range().max < enoughPoints &&
         llvm::any_of(
             call.getOps<kernel::SweepOp>(),
             [](kernel::SweepOp sweep) {
               return kernel::volumeOf(sweep.getLoops()).range().max >= longSweep;
             });
}

void emitSplitSweeps(KernelModule &kernel, const Dependence &dependence) {
  Splitter(kernel, dependence).emit();
}

} // namespace atenc::cpu
