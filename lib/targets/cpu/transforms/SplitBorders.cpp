// Padding and concatenation test each element's position. Within a part of the domain those tests
// have one outcome, so a kernel for that part is a plain copy or fill.

#include "dialects/cpu/Cpu.h"
#include "dialects/kernel/analysis/Contraction.h"
#include "dialects/kernel/analysis/Rewriting.h"
#include "dialects/kernel/analysis/Simplify.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/Dependence.h"

#include "mlir/IR/Matchers.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_SPLITBORDERS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;
using atenc::kernel::CallOp;
using atenc::kernel::Loop;

namespace atenc::cpu {
namespace {

/// Each part costs a launch and code of its own.
constexpr int64_t minPoints = 16 << 10, maxParts = 32;
/// Parts of a shorter innermost loop would not fill vectors.
constexpr int64_t minLastExtent = 32;

std::optional<SymInt> expressionOf(Value value) {
  if (APInt constant;
      value.getType().isInteger(64) && matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSExtValue();
  auto index = value.getDefiningOp<kernel::IndexOp>();
  return index && index.getValues().empty() ? std::optional(index.getExpression()) : std::nullopt;
}

/// If `op` is a bounds check of a position: the expressions that are at least 0 where it holds.
Shape marginsOf(Operation *op) {
  auto test = dyn_cast<arith::CmpIOp>(op);
  if (!test || test.getPredicate() != arith::CmpIPredicate::ult)
    return {};
  std::optional<SymInt> position = expressionOf(test.getLhs()), bound = expressionOf(test.getRhs());
  if (!position || !bound || !ge(*bound, 0).isTrue())
    return {};
  return {*position, *bound - 1 - *position};
}

/// Appends the differences whose signs decide the minima, maxima and remainders in `expression`.
void addTurns(const SymInt &expression, Shape &margins) {
  for (const Term &term : expression.terms())
    for (const auto &atom : term.factors)
      if (atom->kind == Atom::Kind::Min || atom->kind == Atom::Kind::Max) {
        margins.push_back(atom->lhs - atom->rhs);
        addTurns(atom->lhs, margins);
        addTurns(atom->rhs, margins);
      } else if (atom->kind == Atom::Kind::Mod && atom->rhs.constant() > 0) {
        // A position that wraps around, as in a roll, does so at most once at either end.
        Range range = atom->lhs.range();
        if (int64_t period = atom->rhs.offset(); range.min >= -period && range.max / 3 < period)
          margins.insert(margins.end(), {atom->lhs, atom->lhs - period, atom->lhs - 2 * period});
      }
}

/// The indices of `loop` at which a test that depends on no other loop changes its outcome.
std::set<int64_t> cutsAlong(CallOp call, const Loop &loop) {
  Shape margins;
  for (Operation &op : *call.getBody()) {
    llvm::append_range(margins, marginsOf(&op));
    for (const SymInt &expression : kernel::expressionsIn(&op))
      addTurns(expression, margins);
  }
  std::set<int64_t> cuts;
  for (const SymInt &margin : margins) {
    int64_t stride = margin.strideOf(loop.name).value_or(0).constant().value_or(0);
    std::optional<int64_t> start = margin.substitute(loop.name, 0).constant();
    if (stride == 0 || !start)
      continue;
    int64_t cut = stride > 0 ? llvm::divideCeilSigned(-*start, stride)
                             : llvm::divideFloorSigned(*start, -stride) + 1;
    if (cut > 0 && cut < loop.extent.constant().value_or(0))
      cuts.insert(cut);
  }
  return cuts;
}

void foldTests(CallOp call) {
  for (Operation &op : llvm::make_early_inc_range(*call.getBody())) {
    ImplicitLocOpBuilder builder(op.getLoc(), &op);
    SmallVector<Value> folded;
    if (Shape margins = marginsOf(&op); !margins.empty()) {
      if (SymInt holds = both(ge(margins[0], 0), ge(margins[1], 0)); holds.isConstant())
        folded.push_back(arith::ConstantIntOp::create(builder, holds.offset(), 1));
    } else if (auto load = dyn_cast<kernel::LoadOp>(op); load && load.getPredicate()) {
      if (matchPattern(load.getPredicate(), m_One()))
        load.getPredicateMutable().clear();
      else if (matchPattern(load.getPredicate(), m_Zero()))
        folded.push_back(arith::ConstantOp::create(builder, builder.getZeroAttr(load.getType())));
    } else if (isa<arith::AndIOp, arith::SelectOp>(op)) {
      (void)builder.tryFold(&op, folded);
    }
    if (!folded.empty())
      op.replaceAllUsesWith(folded);
  }
}

/// A copy of `call` before it, for the indices of one loop from `begin` to `end`.
CallOp partOf(CallOp call, size_t position, int64_t begin, int64_t end, Value into) {
  auto part = cast<CallOp>(OpBuilder(call).clone(*call));
  if (into)
    part.getIntoMutable().assign(into);
  kernel::Loops domain = call.getDomain();
  Loop &loop = domain[position];
  loop.extent = end - begin;
  kernel::moveTo(part, {{loop.name, begin + loop.index()}});
  if (loop.extent == 1)
    domain.erase(domain.begin() + static_cast<std::ptrdiff_t>(position));
  part.setDomainAttr(aten::encode(call.getContext(), domain));
  foldTests(part);
  kernel::simplifyKernel(part);
  return part;
}

/// A test along an outer loop is made once for a whole row. It matters only among many, or if it
/// keeps a load from being transposed in tiles.
bool gainsByOuterCuts(CallOp call) {
  constexpr int64_t manyLoads = 3;
  Dependence dependence(call);
  int64_t loads = 0;
  for (auto load : call.getOps<kernel::LoadOp>())
    if (load.getPredicate())
      loads += dependence.strideOf(load.getIndex(), call.getDomain().back().name) == SymInt(1)
                   ? 1
                   : manyLoads;
  return loads >= manyLoads;
}

void split(CallOp call, int64_t parts) {
  kernel::Loops domain = call.getDomain();
  if (parts < 2 || kernel::typicalValue(kernel::volumeOf(domain)) < minPoints)
    return;
  bool cutsOuter = gainsByOuterCuts(call);
  for (auto [position, loop] : llvm::enumerate(domain)) {
    bool isLast = position + 1 == domain.size();
    std::set<int64_t> cuts = cutsAlong(call, loop);
    if (cuts.empty() || (isLast ? loop.extent.offset() < minLastExtent : !cutsOuter))
      continue;
    int64_t cut = *std::next(cuts.begin(), std::ssize(cuts) / 2);
    CallOp first = partOf(call, position, 0, cut, nullptr);
    CallOp second = partOf(call, position, cut, loop.extent.offset(), first);
    call.replaceAllUsesWith(second.getResult());
    call.erase();
    split(first, parts / 2);
    split(second, parts / 2);
    return;
  }
}

struct SplitBordersPass : aten::ThrowingPass<impl::SplitBordersBase<SplitBordersPass>> {
  void runOrThrow() override {
    for (CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice))
      if (!call.getOrdered() && (!call.getInto() || call.getInto().getDefiningOp<CallOp>()) &&
          !kernel::hasContraction(call) && !kernel::decisionOn<RowTilesAttr>(call) &&
          call.getOps<kernel::SweepOp>().empty() && kernel::checksOf(call).empty())
        split(call, maxParts);
  }
};

} // namespace
} // namespace atenc::cpu
