#include "lib/targets/hpu/Passes.h"
#include "lib/targets/hpu/transforms/Lifetimes.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_OVERLAP
#define GEN_PASS_DEF_SYNCHRONIZE
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;

namespace atenc::hpu {
namespace {

/// One engine's use of one buffer.
struct Use {
  Operation *job = nullptr;
  StringRef engine;
  Value buffer;
  bool writes = false;
  /// A workspace buffer is identified by its slot, and an SRAM buffer by its byte range.
  Attribute slot;
  int64_t begin = 0, end = 0;

  bool conflictsWith(const Use &other) const {
    return engine != other.engine && (writes || other.writes) &&
           (buffer == other.buffer || (slot && slot == other.slot) ||
            (begin < other.end && other.begin < end));
  }
};

std::vector<Use> usesIn(Operation *stage) {
  std::vector<Use> uses;
  for (Operation *job : jobsIn(stage)) {
    for (OpOperand &tensor : job->getOpOperands()) {
      Use &use = uses.emplace_back(job, engineOf(job), viewOf(tensor.get()).getBuffer(),
                                   &tensor == &job->getOpOperands().back());
      auto alloc = use.buffer.getDefiningOp<AllocOp>();
      if (alloc && alloc.getInSram()) {
        use.begin = alloc.getAddress().value_or(0).offset();
        use.end = use.begin + alloc.getBytes().offset();
      } else if (alloc) {
        use.slot = alloc.getAddressAttr();
      }
    }
  }
  return uses;
}

void waitBefore(Operation *op, StringRef engine, int64_t object, Value rotating = nullptr) {
  OpBuilder builder(op);
  WaitOp::create(builder, op->getLoc(), engine, object, rotating);
}

void signalAfter(Operation *op, StringRef engine, int64_t object, Value rotating = nullptr) {
  OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  SignalOp::create(builder, op->getLoc(), engine, object, rotating);
}

class Synchronizer {
public:
  explicit Synchronizer(RecipeOp recipe) : stages_(stagesOf(recipe)) {}

  void run() {
    for (size_t stage = 0; stage < stages_.size(); ++stage) {
      uses_.push_back(usesIn(stages_[stage]));
      orderAfterEarlierStages(stage);
      orderTurns(uses_.back());
    }
  }

private:
  /// An engine waits for each other engine's latest conflicting stage. Signals are placed outside
  /// the loops, which may run zero times.
  void orderAfterEarlierStages(size_t stage) {
    for (size_t earlier = stage; earlier-- > 0;) {
      for (const Use &before : uses_[earlier]) {
        for (const Use &use : uses_[stage]) {
          if (!use.conflictsWith(before))
            continue;
          size_t &awaited = awaitedStages_[{use.engine, before.engine}];
          if (awaited > earlier)
            continue;
          awaited = earlier + 1;
          auto [signal, isNew] = signals_.try_emplace({earlier, before.engine}, nextObject_);
          if (isNew)
            signalAfter(stages_[earlier], before.engine, nextObject_++);
          waitBefore(stages_[stage], use.engine, signal->second);
        }
      }
    }
  }

  /// Inside a loop, the writer of a buffer and its reader each wait for the other's latest use of
  /// the same copy. For the writer, that use is in an earlier iteration.
  void orderTurns(const std::vector<Use> &uses) {
    for (const Use &write : uses) {
      for (const Use &read : uses) {
        if (!write.writes || read.writes || !write.conflictsWith(read))
          continue;
        auto alloc = write.buffer.getDefiningOp<AllocOp>();
        int64_t copies = alloc ? static_cast<int64_t>(alloc.getCopies()) : 1;
        Value rotating = copies > 1 ? write.buffer : nullptr;
        for (auto [first, second] : {std::pair(write, read), std::pair(read, write)}) {
          signalAfter(first.job, first.engine, nextObject_, rotating);
          waitBefore(second.job, second.engine, nextObject_, rotating);
          nextObject_ += copies;
        }
      }
    }
  }

  SmallVector<Operation *> stages_;
  std::vector<std::vector<Use>> uses_;
  /// For (waiter, signaller) engines: how many leading stages the waiter has already waited for.
  std::map<std::pair<StringRef, StringRef>, size_t> awaitedStages_;
  /// For (stage, engine): the sync object that the engine signals at the end of that stage.
  std::map<std::pair<size_t, StringRef>, int64_t> signals_;
  int64_t nextObject_ = 0;
};

struct SynchronizePass : impl::SynchronizeBase<SynchronizePass> {
  void runOnOperation() override {
    if (getOperation().getOverlapped())
      return Synchronizer(getOperation()).run();
    for (Operation *job : jobsIn(getOperation())) {
      waitBefore(job, engineOf(job), 0);
      signalAfter(job, engineOf(job), 0);
    }
  }
};

struct OverlapPass : impl::OverlapBase<OverlapPass> {
  void runOnOperation() override {
    getOperation().setOverlapped(true);
    getOperation().walk([](AllocOp alloc) {
      if (isa<TilesOp>(alloc->getParentOp()))
        alloc.setCopies(2);
    });
  }
};

} // namespace
} // namespace atenc::hpu
