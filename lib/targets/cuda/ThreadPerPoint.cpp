#include "lib/targets/cuda/ThreadPerPoint.h"

#include "passes/lowering/Code.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using atenc::lowering::Code;
using atenc::lowering::Values;

namespace atenc::cuda {
namespace {

class ThreadEmitter {
public:
  ThreadEmitter(Code &code, kernel::CallOp call, ValueRange parameters)
      : code_(code), call_(call), failure_(parameters.back()) {
    values_.map(call.getBody()->getArguments(), parameters);
    for (auto [size, value] : llvm::zip(kernel::sizesUsedBy(call),
                                        parameters.drop_front(call.getBody()->getNumArguments())))
      bindings_[size.atom()->name] = value;
  }

  void emit() {
    auto coordinate = [&](Value index) {
      return code_.make<arith::IndexCastUIOp>(code_.getI64Type(), index);
    };
    Value thread =
        code_.add(code_.mul(coordinate(gpu::BlockIdOp::create(code_, gpu::Dimension::x)),
                            coordinate(gpu::BlockDimOp::create(code_, gpu::Dimension::x))),
                  coordinate(gpu::ThreadIdOp::create(code_, gpu::Dimension::x)));
    kernel::Loops domain = call_.getDomain();
    kernel::Loops parallel = call_.getOrdered() ? kernel::Loops() : domain;
    kernel::Loops serial = call_.getOrdered() ? domain : kernel::Loops();
    code_.when(
        code_.test(Code::Test::ult, thread, code_.evaluate(kernel::volumeOf(parallel), bindings_)),
        [&] {
          Values extents;
          for (const kernel::Loop &loop : parallel)
            extents.push_back(code_.evaluate(loop.extent, bindings_));
          for (auto [loop, index] : llvm::zip(parallel, code_.digitsOf(thread, extents)))
            bindings_[loop.name] = index;
          emitLoops(serial, {}, [&](ValueRange) {
            emitBlock(*call_.getBody());
            return Values();
          });
        });
  }

private:
  Values emitLoops(ArrayRef<kernel::Loop> loops, ValueRange state,
                   function_ref<Values(ValueRange)> body) {
    if (loops.empty())
      return body(state);
    return code_.loop(code_.i64(0), code_.evaluate(loops.front().extent, bindings_), 1, state,
                      [&](Value index, ValueRange carried) {
                        bindings_[loops.front().name] = index;
                        return emitLoops(loops.drop_front(), carried, body);
                      });
  }

  void emitBlock(Block &block) {
    for (Operation &op : block)
      llvm::TypeSwitch<Operation *>(&op)
          .Case<kernel::IndexOp, kernel::LoadOp, kernel::StoreOp, kernel::CheckOp, kernel::SweepOp,
                kernel::ScanOp, kernel::ContractOp>([&](auto known) { emitOp(known); })
          .Case([](kernel::YieldOp) {})
          .Default([&](Operation *arithmetic) { code_.clone(*arithmetic, values_); });
  }

  Value get(Value value) { return values_.lookup(value); }

  Value addressOf(Value buffer, Value index) {
    return code_.address(get(buffer), cast<kernel::BufferType>(buffer.getType()).getElementType(),
                         index);
  }

  Value read(Value buffer, Value index) {
    Type element = cast<kernel::BufferType>(buffer.getType()).getElementType();
    return lowering::fromStorage(code_, code_.load(addressOf(buffer, index), element), element);
  }

  void emitOp(kernel::IndexOp index) {
    for (auto [name, value] :
         llvm::zip(index.getNames().getAsValueRange<StringAttr>(), index.getValues()))
      bindings_[name] = get(value);
    values_.map(index, code_.evaluate(index.getExpression(), bindings_));
  }

  void emitOp(kernel::LoadOp load) {
    auto element = [&] { return read(load.getBuffer(), get(load.getIndex())); };
    auto zero = [&]() -> Value {
      return arith::ConstantOp::create(code_, code_.getZeroAttr(load.getType()));
    };
    values_.map(load, load.getPredicate() ? code_.usually(get(load.getPredicate()), element, zero)
                                          : element());
  }

  void emitOp(kernel::StoreOp store) {
    auto write = [&] {
      code_.store(lowering::toStorage(code_, get(store.getValue())),
                  addressOf(store.getBuffer(), get(store.getIndex())));
    };
    store.getPredicate() ? code_.when(get(store.getPredicate()), write) : write();
  }

  void emitOp(kernel::CheckOp check) {
    Value failed = code_.make<arith::XOrIOp>(
        get(check.getHolds()), lowering::integerConstant(code_, code_.getI1Type(), 1));
    code_.when(failed, [&] {
      Value claim = LLVM::AtomicCmpXchgOp::create(
          code_, failure_, code_.i64(0), code_.i64(kernel::numberOf(check)),
          LLVM::AtomicOrdering::monotonic, LLVM::AtomicOrdering::monotonic);
      code_.when(LLVM::ExtractValueOp::create(code_, claim, 1), [&] {
        code_.store(get(check.getValue()),
                    code_.address(failure_, code_.getI64Type(), code_.i64(1)));
        code_.store(get(check.getBound()),
                    code_.address(failure_, code_.getI64Type(), code_.i64(2)));
      });
    });
  }

  /// The loops carry the running value of each scan, and then that of the reduction.
  void emitOp(kernel::SweepOp sweep) {
    auto scans = llvm::to_vector(sweep.getOps<kernel::ScanOp>());
    std::optional<kernel::Combiner> combiner = sweep.getCombiner();
    Values state;
    for (kernel::ScanOp scan : scans)
      state.push_back(lowering::identityOf(code_, scan.getCombiner(), scan.getType()));
    if (combiner)
      state.push_back(lowering::identityOf(code_, *combiner, sweep.getResult().getType()));
    state = emitLoops(sweep.getLoops(), state, [&](ValueRange carried) {
      for (auto [scan, carry] : llvm::zip(scans, carried))
        values_.map(scan.getResult(), carry);
      emitBlock(*sweep.getBody());
      Values next = llvm::map_to_vector(scans, [&](kernel::ScanOp scan) { return get(scan); });
      if (combiner)
        next.push_back(lowering::combine(code_, *combiner, carried.back(),
                                         get(sweep.getBody()->getTerminator()->getOperand(0))));
      return next;
    });
    if (combiner)
      values_.map(sweep.getResult(), state.back());
  }

  void emitOp(kernel::ScanOp scan) {
    values_.map(scan,
                lowering::combine(code_, scan.getCombiner(), get(scan), get(scan.getValue())));
  }

  void emitOp(kernel::ContractOp contract) {
    using enum kernel::Combiner;
    Type type = contract.getType();
    auto factor = [&](Value buffer, const SymInt &index) {
      return code_.resize(read(buffer, code_.evaluate(index, bindings_)), type);
    };
    Values sum = emitLoops(
        contract.getLoops(), lowering::identityOf(code_, Add, type), [&](ValueRange carried) {
          Value lhs = factor(contract.getLhs(), contract.getLhsIndex());
          Value product =
              lowering::combine(code_, Mul, lhs, factor(contract.getRhs(), contract.getRhsIndex()));
          return Values{lowering::combine(code_, Add, carried[0], product)};
        });
    values_.map(contract, sum.front());
  }

  Code &code_;
  kernel::CallOp call_;
  Value failure_;
  IRMapping values_;
  lowering::Bindings bindings_;
};

} // namespace

void lowerThreadPerPoint(OpBuilder &builder, kernel::CallOp call, StringRef name) {
  Code code(builder.getUnknownLoc(), builder);
  SmallVector<Type> parameters(call.getBody()->getNumArguments(), code.pointerType());
  parameters.append(kernel::sizesUsedBy(call).size(), code.getI64Type());
  parameters.push_back(code.pointerType());
  auto function = gpu::GPUFuncOp::create(code, name, code.getFunctionType(parameters, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), code.getUnitAttr());
  code.setInsertionPointToStart(&function.getBody().front());
  ThreadEmitter(code, call, function.getArguments()).emit();
  gpu::ReturnOp::create(code);
}

} // namespace atenc::cuda
