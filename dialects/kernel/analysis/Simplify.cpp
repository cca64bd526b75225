#include "dialects/kernel/analysis/Simplify.h"

#include "dialects/kernel/analysis/Rewriting.h"
#include "runtime/base/Error.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace atenc::kernel {
namespace {

bool stepsAsOne(const std::vector<SymInt> &expressions, const Loop &outer, const Loop &inner) {
  return llvm::all_of(expressions, [&](const SymInt &expression) {
    std::optional<SymInt> outerStride = expression.strideOf(outer.name);
    std::optional<SymInt> innerStride = expression.strideOf(inner.name);
    return outerStride && innerStride && *outerStride == *innerStride * inner.extent;
  });
}

/// Merges adjacent loops where possible and renames them. Updates the index expressions under
/// `owner`, and returns the new loops.
Loops mergeLoops(Operation *owner, const Loops &loops, StringRef prefix) {
  std::vector<SymInt> expressions = expressionsIn(owner);
  // The merged loop's index replaces that of the innermost loop, and the outer indices become 0.
  Point replacements;
  Loops merged;
  SymInt extent = 1;
  for (auto [position, loop] : llvm::enumerate(loops)) {
    extent *= loop.extent;
    if (position + 1 < loops.size() && stepsAsOne(expressions, loop, loops[position + 1])) {
      replacements[loop.name] = 0;
      continue;
    }
    merged.push_back({concat(prefix.str(), merged.size()), std::exchange(extent, 1)});
    replacements[loop.name] = merged.back().index();
  }
  moveTo(owner, replacements);
  return merged;
}

} // namespace

void simplifyKernel(CallOp call) {
  MLIRContext *context = call.getContext();
  IRRewriter rewriter(context);
  (void)runRegionDCE(rewriter, call.getRegion());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, call);
  dropUnusedInputs(call);

  for (auto sweep : call.getOps<SweepOp>())
    sweep.setLoopsAttr(aten::encode(context, mergeLoops(sweep, sweep.getLoops(), "r")));
  call.setDomainAttr(aten::encode(context, mergeLoops(call, call.getDomain(), "i")));
}

} // namespace atenc::kernel
