// A depthwise convolution loads one or two vectors for each product. Unrolling its taps and a few
// neighbouring outputs (unroll-and-jam) lets those share their inputs and weights in registers.

#include "dialects/cpu/Cpu.h"
#include "dialects/kernel/analysis/Rewriting.h"
#include "lib/codegen/Arithmetic.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/Dependence.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/CSE.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_JAMWINDOWS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;
using atenc::kernel::CallOp;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cpu {
namespace {

/// These bound the compile time, and ask for enough work to repay it.
constexpr int64_t maxProducts = 400, maxOpsInTap = 16, maxEpilogueCopies = 200, minWork = 1 << 20;
/// Each output holds a register.
constexpr int64_t maxOutputs = 8, minOutputs = 3;

/// A step along the domain's loop `place` moves a load as far as `stride` steps of the sweep's loop
/// `tap` do.
struct Slide {
  size_t place, tap;
  int64_t stride;
};

std::optional<Slide> slideOf(kernel::SweepOp sweep, const Loops &domain) {
  Loops taps = sweep.getLoops();
  for (const kernel::Access &load : kernel::accessesIn(*sweep.getBody()))
    for (size_t place = domain.size() - 1; place-- > 0;)
      for (auto [tap, loop] : llvm::enumerate(taps))
        for (int64_t stride : {1, 2})
          if (SymInt step = load.position.strideOf(loop.name).value_or(0);
              step != 0 && loop.extent.offset() > stride &&
              load.position.strideOf(domain[place].name) == stride * step)
            return Slide{place, tap, stride};
  return std::nullopt;
}

/// Replaces the body with `outputs` copies, whose sums advance together, input by input.
void jam(CallOp call, kernel::SweepOp sweep, const Slide &slide, int64_t outputs) {
  Loops domain = call.getDomain(), others = sweep.getLoops();
  Loop tap = others[slide.tap], &place = domain[slide.place];
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(slide.tap));
  place.extent = floorDiv(place.extent, outputs);

  SmallVector<Operation *> old(llvm::make_pointer_range(*call.getBody()));
  auto *atSweep = llvm::find(old, sweep);
  auto builder = ImplicitLocOpBuilder::atBlockEnd(sweep.getLoc(), call.getBody());
  std::vector<IRMapping> copies(outputs);
  auto copy = [&](Operation *op, int64_t output, kernel::Point point = {}) {
    point[place.name] = place.index() * outputs + output;
    kernel::moveTo(builder.clone(*op, copies[output]), point);
  };
  for (int64_t output : llvm::seq(outputs))
    for (Operation *op : llvm::make_range(old.begin(), atSweep))
      copy(op, output);

  SmallVector<Value> sums(
      outputs, codegen::identityOf(builder, kernel::Combiner::Add, sweep.getResult().getType()));
  for (int64_t line : llvm::seq(kernel::volumeOf(others).offset())) {
    kernel::Point point = kernel::pointIn(others, line);
    for (int64_t input : llvm::seq(((outputs - 1) * slide.stride) + tap.extent.offset())) {
      for (int64_t output : llvm::seq(outputs)) {
        int64_t step = input - (output * slide.stride);
        if (step < 0 || step >= tap.extent.offset())
          continue;
        point[tap.name] = step;
        for (Operation &op : sweep.getBody()->without_terminator())
          copy(&op, output, point);
        Value term = copies[output].lookup(sweep.getBody()->getTerminator()->getOperand(0));
        sums[output] = codegen::combine(builder, kernel::Combiner::Add, sums[output], term);
      }
    }
  }
  for (int64_t output : llvm::seq(outputs)) {
    copies[output].map(sweep.getResult(), sums[output]);
    for (Operation *op : llvm::make_range(std::next(atSweep), old.end()))
      copy(op, output);
  }
  for (Operation *op : llvm::reverse(old))
    op->erase();
  call.setDomainAttr(aten::encode(call.getContext(), domain));
  IRRewriter rewriter(call.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, call);
}

void jamWindows(CallOp call) {
  auto vectorize = kernel::decisionOn<VectorizeAttr>(call);
  auto sweeps = call.getOps<kernel::SweepOp>();
  if (!vectorize || vectorize.getValue() != Vectorize::Domain || !llvm::hasSingleElement(sweeps) ||
      !kernel::checksOf(call).empty() || call.getOutputBuffer().getNumUses() != 1)
    return;
  kernel::SweepOp sweep = *sweeps.begin();
  Loops domain = call.getDomain();
  int64_t taps = kernel::volumeOf(sweep.getLoops()).constant().value_or(maxProducts);
  if (sweep.getCombiner() != kernel::Combiner::Add ||
      std::ssize(sweep.getBody()->getOperations()) > maxOpsInTap ||
      taps * kernel::typicalValue(kernel::volumeOf(domain)) < minWork)
    return;
  std::optional<Slide> slide = slideOf(sweep, domain);
  int64_t most = std::min({maxOutputs, maxProducts / taps,
                           maxEpilogueCopies / std::ssize(call.getBody()->getOperations())});
  for (int64_t outputs = most; slide && outputs >= minOutputs; --outputs)
    if (mod(domain[slide->place].extent, outputs) == 0)
      return jam(call, sweep, *slide, outputs);
}

struct JamWindowsPass : aten::ThrowingPass<impl::JamWindowsBase<JamWindowsPass>> {
  void runOrThrow() override {
    llvm::for_each(kernel::kernelsOn(getOperation(), aten::hostDevice), jamWindows);
  }
};

} // namespace
} // namespace atenc::cpu
