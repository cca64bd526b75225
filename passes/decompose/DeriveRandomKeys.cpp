#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/decompose/Passes.h"
#include "passes/formulas/Expand.h"
#include "passes/formulas/Formula.h"

namespace atenc {
#define GEN_PASS_DEF_DERIVERANDOMKEYS
#include "passes/decompose/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

/// Threefry's streams are independent for any two keys, so consecutive ones will do.
struct Keys {
  Expr first;
  int64_t taken = 0;

  Expr next() { return first + taken++; }
};

/// A key that is unrelated to `key`'s neighbours. No element has a negative counter.
Expr scrambled(Expr key) { return threefry(castTo(-1, DType::I64), key); }

bool draws(Operation *op) {
  return op->walk([](PrimRandomKeyOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

class KeyDeriver {
public:
  KeyDeriver(func::FuncOp function, std::string stateName, std::string device)
      : function_(function), state_(function), stateName_(std::move(stateName)),
        device_(std::move(device)) {}

  void run() {
    if (!draws(function_))
      return function_.walk([](PrimUseRandomKeyOp op) { op.erase(); });
    Keys keys;
    visit(function_.front(), keys);
    SmallVector<Operation *> built;
    function_.walk([&](Operation *op) {
      if (schemaOf(op) == findSchema("aten.threefry"))
        built.push_back(op);
    });
    for (Operation *op : built)
      expandFully(op->getIterator(), std::next(op->getIterator()), state_);
  }

private:
  /// Runs `body` with a scope that inserts before `op`.
  void buildBefore(Operation *op, function_ref<void()> body) {
    OpBuilder builder(op);
    Scope scope(builder, locationOfParts(op), state_, device_);
    body();
  }

  void visit(Block &block, Keys &keys) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (auto given = dyn_cast<PrimUseRandomKeyOp>(op)) {
        keys = {given.getKey()};
        op.erase();
      } else if (isa<PrimRandomKeyOp>(op) && op.use_empty()) {
        // A backward graph that repeats this op, and needs this key, must get the same next one.
        ++keys.taken;
        op.erase();
      } else if (draws(&op)) {
        if (!keys.first)
          keys.first = keyOfCall(&op);
        visitDrawing(&op, keys);
      }
    }
  }

  void visitDrawing(Operation *op, Keys &keys) {
    if (auto loop = dyn_cast<WhileLoopOp>(op))
      return visitLoop(loop, keys);
    for (Region &region : op->getRegions())
      visit(region.front(), keys);
    if (!isa<PrimRandomKeyOp>(op))
      return;
    buildBefore(op, [&] {
      Expr key = op->getResult(0);
      key.value().replaceAllUsesWith(conformTo(keys.next(), key.meta()).value());
    });
    op->erase();
  }

  /// Reads the random state before `op`, and makes the function count itself there.
  Expr keyOfCall(Operation *op) {
    Expr state, counted, key;
    buildBefore(op, [&] {
      state = weight(stateName_, {2}, DType::I64, device_);
      counted = state + iota(2);
      auto word = [&](int64_t position) {
        return view(slice(state, 0, position, position + 1), {});
      };
      key = threefry(word(1), word(0));
    });
    buildBefore(function_.front().getTerminator(),
                [&] { Scope::current().build(*findSchema("aten.copy_"), {state, counted}, {}); });
    if (Weights *weights = WeightStore::in(function_.getContext())) {
      Tensor zeros = orThrow(Tensor::empty(DType::I64, {2}));
      std::fill_n(zeros.data<int64_t>(), 2, 0);
      weights->emplace(stateName_, zeros);
    }
    return key;
  }

  /// The loop carries one more value: a key that changes with each turn.
  void visitLoop(WhileLoopOp loop, Keys &keys) {
    SmallVector<Value> initial(loop.getInitial());
    buildBefore(loop, [&] {
      Expr key = conformTo(keys.next(), {{}, DType::I64, device_});
      initial.push_back(scrambled(key).value());
    });
    OpBuilder builder(loop);
    auto longer = WhileLoopOp::create(builder, loop.getLoc(), ValueRange(initial).getTypes(),
                                      initial, loop->getAttrs());
    Keys inner;
    for (auto [region, old] : llvm::zip(longer->getRegions(), loop->getRegions())) {
      region.takeBody(old);
      inner.first = region.addArgument(initial.back().getType(), loop.getLoc());
      visit(region.front(), inner);
    }
    Operation *yield = longer.getBody().front().getTerminator();
    buildBefore(yield, [&] {
      yield->insertOperands(yield->getNumOperands(), scrambled(inner.next()).value());
    });
    loop->replaceAllUsesWith(longer.getResults().drop_back());
    loop.erase();
  }

  func::FuncOp function_;
  FunctionState state_;
  std::string stateName_, device_;
};

struct DeriveRandomKeysPass : ThrowingPass<impl::DeriveRandomKeysBase<DeriveRandomKeysPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    if (!getOperation().isExternal())
      KeyDeriver(getOperation(), stateName, device).run();
  }
};

} // namespace
} // namespace atenc::aten
