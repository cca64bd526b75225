#include "passes/decompose/CachedAttention.h"

#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/formulas/Expand.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

using namespace mlir;

namespace atenc::aten {
namespace {

/// Keys are cut off in blocks, so that consecutive calls launch kernels of the same sizes.
constexpr int64_t keyBlock = 256;
/// Below this, waiting for the device to count the keys costs more than attending to all.
constexpr int64_t minKeys = 4 * keyBlock;

/// The tensor whose heads `repeated` repeats by views, as `repeat_kv` does; or else `repeated`.
Expr withoutRepeatedHeads(const Expr &repeated) {
  const Shape given = indexVariables(repeated.shape(), "i");
  Shape index = given;
  Expr fewest = repeated, value = repeated;
  while (value.value() != withoutViews(value.value())) {
    Operation *view = value.value().getDefiningOp();
    index = indexThroughView(view, index);
    value = view->getOperand(0);
    if (value.rank() == 4 && withSize(value.shape(), 1, repeated.size(1)) == repeated.shape() &&
        value.size(1).isTrue() && mod(repeated.size(1), value.size(1)) == 0 &&
        index == withSize(given, 1, floorDiv(given[1], floorDiv(repeated.size(1), value.size(1)))))
      fewest = value;
  }
  return fewest;
}

} // namespace

SymInt CachedAttention::shownKeysOf(const Expr &mask) {
  auto [known, isNew] = shownKeys_.try_emplace(mask.value());
  if (!isNew)
    return known->second;
  SymInt keys = mask.size(-1), blocks = state_.newSymbol({1, ceilDiv(keys, keyBlock).offset()});
  Expr isShown = mask.dtype() == DType::Bool ? mask : ne(mask, -infinity);
  Expr last = maxOver(where(isShown, castTo(iota(keys), DType::I32), 0), allDims(mask.rank()));
  primBind(castTo(div(view(maximum(last, 0), {}), keyBlock, "floor") + 1, DType::I64), blocks);
  OpBuilder &builder = Scope::current().builder();
  builder.getInsertionPoint()->getPrevNode()->setAttr(attr::trims, builder.getUnitAttr());
  return known->second = min(blocks * keyBlock, keys);
}

bool CachedAttention::trim(Operation *op) {
  if (routineOf(op) != "attention" || !isa<func::FuncOp>(op->getParentOp()))
    return false;
  Expr query(op->getOperand(0)), key(op->getOperand(1)), value(op->getOperand(2));
  Expr mask(op->getOperand(3)), result(op->getResult(0));
  Arguments arguments(op);
  if (!mask || query.rank() != 4 || key.rank() != 4 || value.rank() != 4 ||
      key.size(2).constant().value_or(0) < minKeys || mask.size(-1) != key.size(2) ||
      arguments.attribute("is_causal", false) || !memory_.holds(key.value()))
    return false;

  guardOperands(op, state_);
  Operation *previous = op->getPrevNode();
  OpBuilder builder(op);
  Scope scope(builder, locationOfParts(op), state_, result.device().str());
  SymInt keys = shownKeysOf(mask);
  mask = slice(mask, -1, 0, keys);
  Expr sharedKey = withoutRepeatedHeads(key), sharedValue = withoutRepeatedHeads(value);
  if (SymInt groups = sharedKey.size(1); groups == sharedValue.size(1) && groups.isTrue() &&
                                         groups != query.size(1) &&
                                         (mask.rank() < 3 || mask.size(-3) == 1)) {
    SymInt members = floorDiv(query.size(1), groups), queries = query.size(2);
    SymInt batches = mask.rank() == 4 ? mask.size(0) : 1,
           rows = mask.rank() > 1 ? mask.size(-2) : 1;
    mask = reshapeTo(mask, {batches, 1, rows, mask.size(-1)});
    if (rows != 1)
      mask = view(broadcastTo(mask, {batches, members, queries, mask.size(-1)}),
                  {batches, 1, members * queries, mask.size(-1)});
    query = view(query, {query.size(0), groups, members * queries, query.size(3)});
    std::tie(key, value) = std::pair(sharedKey, sharedValue);
  }
  Expr trimmed = attention(query, slice(key, 2, 0, keys), slice(value, 2, 0, keys), mask,
                           /*dropoutP=*/0, /*isCausal=*/false,
                           arguments.attribute<std::optional<double>>("scale"),
                           arguments.attribute("enable_gqa", false));
  op->getResult(0).replaceAllUsesWith(reshapeTo(trimmed, result.shape()).value());
  expandFully(previous ? std::next(previous->getIterator()) : op->getBlock()->begin(),
              op->getIterator(), state_);
  op->erase();
  return true;
}

} // namespace atenc::aten
