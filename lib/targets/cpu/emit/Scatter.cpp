// Divides a scatter into tasks that write apart. Each element then gets its writes in their order,
// whatever the number of threads.

#include "lib/targets/cpu/emit/BodyEmitter.h"
#include "lib/targets/cpu/transforms/Cycles.h"

#include <bit>

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cpu {
namespace {

class ScatterEmitter {
public:
  ScatterEmitter(KernelModule &kernel, kernel::StoreOp store)
      : kernel_(kernel), call_(kernel.call()), body_(*call_.getBody()), dependence_(call_),
        target_(kernel::Access::of(store)) {}

  /// The outer loops are tasks for as long as they write apart. If that leaves few, each task has a
  /// share of the result: some of its rows if whole rows are written, or else some of its columns.
  void emit() {
    constexpr int64_t enoughTasks = 4, maxShares = 16, minElements = 32 << 10;
    Loops domain = call_.getDomain();
    auto firstInner =
        std::find_if_not(domain.begin(), domain.end() - !domain.empty(),
                         [&](const Loop &loop) { return separates(loop, target_.position); });
    Loops outer(domain.begin(), firstInner), inner(firstInner, domain.end());
    writesRuns_ = !inner.empty() && dependence_.strideOf(target_, inner.back().name) == SymInt(1);
    if (inner.size() > 1 && separates(inner.back(), target_.position) &&
        kernel::typicalValue(kernel::volumeOf(outer)) < enoughTasks &&
        kernel::volumeOf(domain).range().max >= minElements) {
      // Every task reads all positions, which a cache line of work for each repays.
      int64_t lines = kernel::typicalValue(inner.back().extent) * target_.bytes() / Code::cacheLine;
      shares_ = static_cast<int64_t>(
          std::bit_floor<uint64_t>(std::clamp<int64_t>(lines / 2, 1, maxShares)));
    }
    Shape grid = extentsOf(outer);
    grid.push_back(gt(kernel::volumeOf(inner), 0) * shares_);
    SymInt cycles = ceilDiv(kernel::volumeOf(domain) * cyclesOf(body_),
                            writesRuns_ ? kernel_.processor().lanes() : 1);
    kernel_.addPhase(grid, cycles, [&](TaskFrame &frame, ArrayRef<Value> point) {
      share_ = point.back();
      emitNested(frame, BodyEmitter(frame, dependence_, outer, point.drop_back()), inner);
    });
  }

private:
  void emitNested(TaskFrame &frame, BodyEmitter emitter, ArrayRef<Loop> loops) {
    constexpr int64_t rowsAhead = 16;
    Code &code = frame.code;
    if (loops.empty())
      return emitter.emitEffects(body_);
    const Loop &loop = loops.front();
    if (loops.size() == 1)
      return emitLastLoop(frame, emitter, loop);
    Value extent = code.evaluate(loop.extent, frame.sizes);
    code.loop(code.i64(0), extent, 1, [&](Value index) {
      if (loops.size() == 2 && writesRuns_ && !target_.data.empty() &&
          kernel::typicalValue(loop.extent) > rowsAhead) {
        BodyEmitter later =
            emitter.inside(loop, code.min(code.add(index, rowsAhead), code.add(extent, -1)));
        later.prefetchRows(body_, loops.back(), ownsRow(frame, later, loops.back()));
      }
      emitNested(frame, emitter.inside(loop, index), loops.drop_front());
    });
  }

  void emitLastLoop(TaskFrame &frame, BodyEmitter emitter, const Loop &loop) {
    Code &code = frame.code;
    if (writesRuns_)
      return code.when(ownsRow(frame, emitter, loop), [&] {
        emitter.emitRow(body_, loop, code.i64(0), code.evaluate(loop.extent, frame.sizes),
                        frame.lanes());
      });
    emitter.hoist(body_, loop);
    auto [begin, end] = partOf(frame, loop, share_, ceilDiv(loop.extent, shares_));
    code.loop(begin, end, 1, [&](Value index) { emitter.inside(loop, index).emitEffects(body_); });
  }

  /// A row that is out of bounds has an owner too, which reports it.
  Value ownsRow(TaskFrame &frame, const BodyEmitter &emitter, const Loop &row) const {
    Code &code = frame.code;
    if (shares_ == 1)
      return codegen::integerConstant(code, code.getI1Type(), 1);
    Value start =
        emitter.inside(row, code.i64(0)).scalarOf(cast<kernel::StoreOp>(target_.op).getIndex());
    Value length = code.evaluate(
        ceilDiv(cast<kernel::BufferType>(target_.buffer.getType()).getExtent(), shares_),
        frame.sizes);
    Value isLast = code.test(Code::Test::eq, share_, code.i64(shares_ - 1)),
          first = code.mul(share_, length);
    Value most = code.select(isLast, code.sub(code.i64(-1), first),
                             code.add(code.max(length, code.i64(1)), -1));
    return code.test(Code::Test::ule, code.sub(start, first), most);
  }

  KernelModule &kernel_;
  kernel::CallOp call_;
  Block &body_;
  Dependence dependence_;
  kernel::Access target_;
  /// Whether the last loop writes consecutive elements, and so can run in vectors.
  bool writesRuns_ = false;
  int64_t shares_ = 1;
  Value share_;
};

} // namespace

void emitScatter(KernelModule &kernel) {
  if (auto stores = kernel.call().getOps<kernel::StoreOp>(); !stores.empty())
    ScatterEmitter(kernel, *stores.begin()).emit();
}

} // namespace atenc::cpu
