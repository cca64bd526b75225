#include "dialects/kernel/analysis/Nesting.h"
#include "dialects/kernel/analysis/Simplify.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/Dependence.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"
#include "lib/targets/cpu/transforms/Windows.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_COLLAPSEWINDOWS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;
using atenc::kernel::CallOp;
using atenc::kernel::Loop;

namespace atenc::cpu {
namespace {

/// With shorter runs, a tile spends too long moving from one to the next.
constexpr int64_t minRun = 8;
/// A padded copy pays if each of its elements is read this often.
constexpr int64_t minReads = 2;

/// The length of the longest aligned runs of `depth` along which `position` is contiguous, if it
/// moves along `depth` in the same way from anywhere. Otherwise 0.
int64_t runOf(const SymInt &position, const Loop &depth, const kernel::Loops &domain) {
  int64_t length = depth.extent.constant().value_or(0);
  if (kernel::usesAnyOf(position - position.substitute(depth.name, 0), domain))
    return 0;
  for (int64_t runs = 1; runs * minRun <= length; ++runs) {
    int64_t run = length / runs;
    SymInt step = SymInt::index("run", runs) * run + SymInt::index("step", run);
    if (length % runs == 0 && position.substitute(depth.name, step).strideOf("step") == SymInt(1))
      return run;
  }
  return 0;
}

/// Makes a matmul read the image in place of its patches.
void collapsePatches(CallOp matmul, const Processor &processor) {
  kernel::Contraction product(matmul);
  kernel::EncodingAttr encoding = product.contract.getEncodingAttr();
  Value input = kernel::inputBehind(product.lhs.buffer);
  auto patches = input && product.lhs.buffer.hasOneUse() ? input.getDefiningOp<CallOp>() : nullptr;
  kernel::StoreOp store = patches ? kernel::rowMajorStoreOf(patches) : nullptr;
  if (!store || product.rows.empty() || !patches->hasOneUse() ||
      !kernel::checksOf(patches).empty() ||
      (encoding && product.depth.extent != encoding.getGroup()))
    return;
  std::optional<Windows> windows = Windows::of(store.getValue(), patches.getDomain());
  if (!windows)
    return;
  SymInt position =
      kernel::at(windows->position(), kernel::pointIn(patches.getDomain(), product.lhs.position));
  int64_t run = runOf(position, product.depth, matmul.getDomain());
  if (run == 0 || (encoding && run % maxShortRun != 0))
    return;

  // Each panel would widen 16-bit floats again, unless an instruction takes them in pairs.
  Type type = store.getValue().getType();
  if (isa<FloatType>(type) && !(type.isBF16() && processor.multipliesPairs && run % 2 == 0))
    type = product.contract.getType();
  product.contract.getLhsMutable().set(kernel::addInput(matmul, windows->buildImage(type)));
  product.contract.setLhsIndexAttr(aten::encode(matmul.getContext(), position));
  kernel::dropUnusedInputs(matmul);
  patches.erase();
  const Loop &rows = *llvm::max_element(product.rows, [](const Loop &lhs, const Loop &rhs) {
    return kernel::typicalValue(lhs.extent) < kernel::typicalValue(rhs.extent);
  });
  kernel::decide(product.contract, WindowedAttr::get(matmul.getContext(), rows.name, run));
}

/// Makes a reduction over windows read a padded image, if it would test the bounds lane by lane.
void collapseTaps(CallOp call) {
  kernel::Loops domain = call.getDomain();
  if (domain.empty() || call.getInto() || !kernel::checksOf(call).empty())
    return;
  Dependence dependence(call);
  SmallVector<std::pair<arith::SelectOp, kernel::Loops>> padded;
  for (auto sweep : call.getOps<kernel::SweepOp>()) {
    kernel::Loops loops = domain;
    llvm::append_range(loops, sweep.getLoops());
    for (auto select : sweep.getOps<arith::SelectOp>())
      if (auto load = select.getTrueValue().getDefiningOp<kernel::LoadOp>();
          load && load.getPredicate() == select.getCondition() &&
          dependence.varies(select.getCondition().getDefiningOp(), domain.back().name))
        padded.emplace_back(select, loops);
  }
  bool isChanged = false;
  for (auto &[select, loops] : padded) {
    std::optional<Windows> windows = Windows::of(select, loops);
    if (!windows || minReads * kernel::typicalValue(windows->imageSize()) >
                        kernel::typicalValue(kernel::volumeOf(loops)))
      continue;
    Value image = kernel::addInput(call, windows->buildImage(select.getType()));
    ImplicitLocOpBuilder builder(select.getLoc(), select);
    select.replaceAllUsesWith(kernel::buildElement(builder, image, windows->position()));
    isChanged = true;
  }
  if (isChanged)
    kernel::simplifyKernel(call);
}

struct CollapseWindowsPass : aten::ThrowingPass<impl::CollapseWindowsBase<CollapseWindowsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    Processor processor = Processor::named(cpu);
    for (CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice)) {
      if (kernel::hasContraction(call))
        collapsePatches(call, processor);
      else
        collapseTaps(call);
    }
  }
};

} // namespace
} // namespace atenc::cpu
