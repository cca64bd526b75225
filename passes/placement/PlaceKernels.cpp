// After this pass a kernel reads only the memory of its own device, and each copy between the host
// and a device is a `kernel.transfer`.

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/kernel/analysis/Buffers.h"
#include "passes/placement/Passes.h"

#include "mlir/IR/Iterators.h"

namespace atenc {
#define GEN_PASS_DEF_PLACEKERNELS
#include "passes/placement/Passes.h.inc"
} // namespace atenc

using namespace mlir;
using atenc::aten::Expr;
using atenc::aten::hostDevice;
using atenc::kernel::deviceOf;
using atenc::kernel::TransferOp;

namespace atenc {
namespace {

bool isScalar(Value value) { return Expr(value).numel() == 1; }

Type typeOn(StringRef device, Value value) {
  aten::Meta meta = aten::Meta::of(value.getType());
  meta.device = device;
  return Expr(value).isNumber() ? value.getType() : meta.type(value.getContext());
}

class Placer {
public:
  explicit Placer(func::FuncOp function) : function_(function) {}

  void placeAll() {
    SmallVector<Operation *> ops;
    function_.walk<WalkOrder::PreOrder>([&](Operation *op) {
      ops.push_back(op);
      return isa<kernel::CallOp>(op) ? WalkResult::skip() : WalkResult::advance();
    });
    for (Operation *op : ops)
      place(op);
  }

  /// Makes kernels take a host scalar directly, by value, instead of loading its device copy.
  void passScalarsByValue() {
    function_.walk([](kernel::CallOp call) {
      for (auto [input, buffer] :
           llvm::zip(call.getInputsMutable(), call.getBody()->getArguments()))
        if (auto transfer = input.get().getDefiningOp<TransferOp>();
            transfer && transfer.getTo() != hostDevice && isScalar(input.get()) &&
            llvm::all_of(buffer.getUsers(), llvm::IsaPred<kernel::LoadOp>))
          input.set(transfer.getSources().front());
    });
  }

  void eraseUnusedTransfers() {
    function_.walk<WalkOrder::PostOrder, ReverseIterator>([](TransferOp transfer) {
      if (transfer->use_empty())
        transfer.erase();
    });
  }

  /// Hoists the host computations that can run on entry, and sends the scalars available by then to
  /// the device in one transfer.
  void batchScalars() {
    Block &body = function_.front();
    DenseSet<Operation *> known;
    auto isKnown = [&](Value value) {
      return isa<BlockArgument>(value) || known.contains(value.getDefiningOp());
    };
    SmallVector<Operation *> prelude;
    SmallVector<TransferOp> transfers;
    for (Operation &op : body) {
      if (!llvm::all_of(op.getOperands(), isKnown))
        continue;
      if (auto transfer = dyn_cast<TransferOp>(op)) {
        if (transfer.getTo() != hostDevice && isScalar(transfer.getSources().front()))
          transfers.push_back(transfer);
      } else if (mayRunOnEntry(&op)) {
        known.insert(&op);
        prelude.push_back(&op);
      }
    }
    if (transfers.size() < 2)
      return;

    SmallVector<Value> sources;
    SmallVector<Type> types;
    for (TransferOp transfer : transfers) {
      sources.push_back(transfer.getSources().front());
      types.push_back(transfer.getType(0));
    }
    OpBuilder builder = OpBuilder::atBlockBegin(&body);
    auto batch = TransferOp::create(builder, transfers.front().getLoc(), types, sources,
                                    transfers.front().getTo());
    for (Operation *op : prelude)
      op->moveBefore(batch);
    for (auto [transfer, copy] : llvm::zip_equal(transfers, batch.getResults())) {
      transfer.getResult(0).replaceAllUsesWith(copy);
      transfer.erase();
    }
  }

private:
  void place(Operation *op) {
    if (auto call = dyn_cast<kernel::CallOp>(op)) {
      if (Expr(call.getResult()).isNumber())
        for (Value input : call.getInputs())
          if (deviceOf(input) != hostDevice)
            call.setDevice(deviceOf(input));
      for (OpOperand &input : call.getInputsMutable())
        input.set(on(deviceOf(call), input.get(), op));
    } else if (auto copy = dyn_cast<aten::ToCopyOp>(op)) {
      copy.replaceAllUsesWith(on(deviceOf(copy.getResult()), copy.getSelf(), op));
      copy.erase();
    } else if (isa<aten::PrimBindOp, aten::YieldOp, aten::WhileLoopOp>(op)) {
      // A number's type has no device, so numbers enter and leave regions on the host.
      for (OpOperand &operand : op->getOpOperands())
        if (isa<aten::PrimBindOp>(op) || Expr(operand.get()).isNumber())
          operand.set(on(hostDevice, operand.get(), op));
    }
  }

  /// Returns `value` if it is on `device`, or else its single cached copy there. The copy is made
  /// in the block that defines `value`, so that users in other regions can share it.
  Value on(StringRef device, Value value, Operation *user) {
    if (deviceOf(value) == device)
      return value;
    if (auto transfer = value.getDefiningOp<TransferOp>();
        transfer && !kernel::isWritten(transfer.getSources().front()))
      return transfer.getSources().front();
    Value &copy = copies_[value];
    if (!copy) {
      OpBuilder builder(value.getParentBlock()->findAncestorOpInBlock(*user));
      copy = TransferOp::create(builder, user->getLoc(), typeOn(device, value), value, device)
                 .getResult(0);
    }
    return copy;
  }

  bool mayRunOnEntry(Operation *op) {
    if (auto weight = dyn_cast<aten::WeightOp>(op))
      return deviceOf(weight) == hostDevice;
    auto call = dyn_cast<kernel::CallOp>(op);
    return call && deviceOf(call) == hostDevice && !call.getInto() &&
           llvm::none_of(kernel::sizesUsedBy(call), [&](const SymInt &size) {
             return llvm::is_contained(lateSymbols_, size);
           });
  }

  func::FuncOp function_;
  Shape lateSymbols_ = kernel::lateSymbolsOf(function_);
  DenseMap<Value, Value> copies_;
};

struct PlaceKernelsPass : impl::PlaceKernelsBase<PlaceKernelsPass> {
  using PlaceKernelsBase::PlaceKernelsBase;

  void runOnOperation() override {
    if (getOperation().isExternal())
      return;
    Placer placer(getOperation());
    placer.placeAll();
    if (scalarsByValue)
      placer.passScalarsByValue();
    placer.eraseUnusedTransfers();
    placer.batchScalars();
  }
};

} // namespace
} // namespace atenc
