#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/Expr.h"
#include "lib/codegen/Arithmetic.h"
#include "lib/targets/hpu/emit/Lowering.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_LOWERKERNELS
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;
using atenc::kernel::CallOp;

namespace atenc::hpu {

void replaceLoops(CallOp call, const llvm::StringMap<SymInt> &replacements) {
  kernel::updateExpressions(call, [&](const SymInt &expression) {
    return expression.substitute([&](const Atom &atom) {
      return replacements.contains(atom.name) ? std::optional(replacements.at(atom.name))
                                              : std::nullopt;
    });
  });
}

namespace {

/// The matrix engine takes only floats. In f32 it is slow enough that the vector cores beat it if
/// an operand has no reuse, as in a matrix-vector multiply.
bool suitsMatrixEngine(kernel::ContractOp contract, const kernel::Loops &domain) {
  Type type = contract.getLhs().getType().getElementType();
  auto isUsedOnce = [&](const SymInt &index) {
    return kernel::volumeOf(kernel::loopsUsedBy({index}, domain)) == kernel::volumeOf(domain);
  };
  return isa<FloatType>(type) && !(type.isF32() && (isUsedOnce(contract.getLhsIndex()) ||
                                                    isUsedOnce(contract.getRhsIndex())));
}

void replaceWithSweep(kernel::ContractOp contract) {
  ImplicitLocOpBuilder builder(contract.getLoc(), contract);
  auto sweep = kernel::SweepOp::create(
      builder, contract.getType(), contract.getLoops(),
      kernel::CombinerAttr::get(builder.getContext(), kernel::Combiner::Add));
  builder.createBlock(&sweep.getRegion());
  auto load = [&](Value buffer, const SymInt &index) -> Value {
    Value at = kernel::IndexOp::create(builder, index, builder.getStrArrayAttr({}), ValueRange());
    return kernel::LoadOp::create(builder, buffer, at, nullptr);
  };
  Value lhs = load(contract.getLhs(), contract.getLhsIndex());
  Value rhs = load(contract.getRhs(), contract.getRhsIndex());
  kernel::YieldOp::create(builder, codegen::combine(builder, kernel::Combiner::Mul, lhs, rhs));
  contract.replaceAllUsesWith(sweep.getResult());
  contract.erase();
}

class RecipeBuilder {
public:
  RecipeBuilder(const Machine &machine, ModuleOp module, kernel::GroupOp group)
      : machine_(machine),
        builder_(ImplicitLocOpBuilder::atBlockEnd(group.getLoc(), module.getBody())) {
    auto recipe = RecipeOp::create(builder_, /*overlapped=*/false, nullptr);
    Block *body = builder_.createBlock(&recipe.getRegion());
    SmallVector<Value> arguments = group.getCaptures();
    llvm::append_range(arguments, group.getBody()->getTerminator()->getOperands());
    DenseMap<Value, Type> types;
    for (CallOp call : group.getOps<CallOp>())
      for (auto [tensor, buffer] : llvm::zip_equal(tensorsOf(call), call.getBody()->getArguments()))
        types[tensor] = buffer.getType();
    for (Value tensor : arguments)
      buffers_[tensor] = body->addArgument(types.at(tensor), builder_.getLoc());
  }

  void add(CallOp original) {
    builder_.setLoc(original.getLoc());
    SmallVector<Value> tensors = tensorsOf(original);
    if (!buffers_.contains(tensors.back()))
      buffers_[tensors.back()] = AllocOp::create(builder_, original.getOutputBuffer().getType(),
                                                 /*in_sram=*/false, nullptr);
    buffers_[original] = buffers_.lookup(tensors.back());

    OwningOpRef<CallOp> call = original.clone();
    KernelSite site{builder_, machine_, checks_};
    for (auto [tensor, argument] : llvm::zip_equal(tensors, call->getBody()->getArguments()))
      site.buffers[argument] = {buffers_.at(tensor),
                                cast<kernel::BufferType>(argument.getType()).getExtent()};
    checks_ += std::ssize(kernel::checksOf(original));
    if (kernel::volumeOf(call->getDomain()) == 0 || call->getBody()->empty())
      return;

    if (auto contracts = call->getOps<kernel::ContractOp>(); !contracts.empty()) {
      kernel::ContractOp contract = *contracts.begin();
      if (contract.getEncodingAttr())
        aten::unsupported("a product with codes on the HPU");
      if (suitsMatrixEngine(contract, call->getDomain()))
        return lowerContraction(site, *call, contract);
      replaceWithSweep(contract);
      return lowerToVectorCores(site, *call, /*sumsPlainly=*/true);
    }
    if (!lowerTranspose(site, *call))
      lowerToVectorCores(site, *call);
  }

private:
  /// The tensor bound to each of the body's arguments.
  static SmallVector<Value> tensorsOf(CallOp call) {
    SmallVector<Value> tensors(call.getInputs());
    tensors.push_back(call.getInto() ? call.getInto() : call.getResult());
    return tensors;
  }

  const Machine &machine_;
  ImplicitLocOpBuilder builder_;
  DenseMap<Value, Value> buffers_;
  int64_t checks_ = 0;
};

struct LowerKernelsPass : impl::LowerKernelsBase<LowerKernelsPass> {
  using LowerKernelsBase::LowerKernelsBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<kernel::GroupOp> groups;
    module.walk([&](kernel::GroupOp group) { groups.push_back(group); });
    Machine parsed;
    if (failed(aten::reportErrors(module, [&] { parsed = Machine::parse(machine); })))
      return signalPassFailure();
    for (kernel::GroupOp group : groups) {
      RecipeBuilder builder(parsed, module, group);
      for (CallOp call : group.getOps<CallOp>())
        if (failed(aten::reportErrors(call, [&] { builder.add(call); })))
          return signalPassFailure();
    }
  }
};

} // namespace
} // namespace atenc::hpu
