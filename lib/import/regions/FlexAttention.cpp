#include "lib/import/regions/FlexAttention.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "lib/import/Errors.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include <numbers>

namespace atenc::importer {
namespace {

using aten::Expr;

/// Finds whether a score function only adds to the score and hides some keys, as biases, windows
/// and documents do. The attention routine can then take that as its mask.
class BiasFinder {
public:
  explicit BiasFinder(const Expr &scores) : scores_(scores.value()) {
    dependents_.insert(scores_);
    for (mlir::Operation *op = scores_.getDefiningOp(); op; op = op->getNextNode())
      if (llvm::any_of(op->getOperands(),
                       [&](mlir::Value operand) { return dependents_.contains(operand); }))
        dependents_.insert_range(op->getResults());
  }

  /// What `value` adds to the scores, or null if it does anything else to them.
  Expr biasOf(mlir::Value value) const {
    if (value == scores_)
      return aten::castTo(0, Expr(value).dtype());
    if (!dependents_.contains(value))
      return isMinusInfinity(value) ? value : nullptr;
    mlir::Operation *op = value.getDefiningOp();
    llvm::StringRef name = op->getName().getStringRef();
    auto isFree = [&](unsigned operand) { return !dependents_.contains(op->getOperand(operand)); };
    if (name == "aten.where" && isFree(0)) {
      Expr chosen = biasOf(op->getOperand(1)), otherwise = biasOf(op->getOperand(2));
      return chosen && otherwise ? aten::where(op->getOperand(0), chosen, otherwise) : Expr();
    }
    if (!(name == "aten.add" && isFree(0)) &&
        !((name == "aten.add" || name == "aten.sub") && isFree(1)))
      return {};
    std::array<Expr, 2> terms{op->getOperand(0), op->getOperand(1)};
    Expr &term = terms[isFree(0) ? 1 : 0];
    if (term = biasOf(term.value()); !term)
      return {};
    return (name == "aten.add" ? aten::add : aten::sub)(
        terms[0], terms[1], aten::Arguments(op).attribute<aten::Scalar>("alpha", 1));
  }

private:
  static bool isMinusInfinity(mlir::Value value) {
    if (mlir::Operation *op = value.getDefiningOp();
        op && op->getName().getStringRef() == "aten.scalar_tensor")
      value = op->getOperand(0);
    std::optional<aten::Scalar> literal = Expr(value).literal();
    return literal && literal->is(-aten::infinity);
  }

  mlir::Value scores_;
  llvm::DenseSet<mlir::Value> dependents_;
};

} // namespace

/// flex_attention(query, key, value, score function, mask function, scale, [what the one captures],
/// [what the other does])
std::vector<Value> importFlexAttention(const Node &node, const GraphFrame &frame,
                                       NodeImporter &importer) {
  if (node.inputs.size() != 8 || node.bodies.size() != 2 ||
      llvm::any_of(llvm::drop_end(node.inputs, 2), std::mem_fn(&Argument::isList)))
    damaged("expects 8 arguments, 2 of them graphs, in ", node.target.str());
  auto tensorAt = [&](std::size_t position) {
    Expr tensor = frame.tensorOf(node.inputs[position].items[0]);
    aten::expectRank(tensor, 4);
    return tensor;
  };
  Expr query = tensorAt(0), key = tensorAt(1), value = tensorAt(2),
       scale = frame.operandOf(node.inputs[5].items[0]);
  aten::Scope &outer = aten::Scope::current();
  aten::Scope scope(outer.builder(), outer.location(), outer.state(), query.device().str());
  auto perHead = [&](const Expr &shared) {
    return shared.size(1) == query.size(1)
               ? shared
               : aten::repeatEach(shared, floorDiv(query.size(1), shared.size(1)), 1);
  };

  Expr scores = aten::primMatmul(query, aten::matrixTranspose(perHead(key))) * scale;
  // The functions are traced for one pair of a query and a key, and here run on all pairs at once.
  auto apply = [&](std::size_t function, std::vector<Expr> inputs) {
    for (const Expr &index : aten::indicesOf(scores.shape()))
      inputs.push_back(aten::castTo(index, DType::I32));
    std::vector<Value> captured;
    for (const Item &item : node.inputs[6 + function].items)
      captured.push_back(frame.valueOf(item));
    return importer.importMapped(node.bodies[function], inputs, captured);
  };
  Expr modified = aten::where(apply(1, {}), apply(0, {scores}), -aten::infinity);
  Expr bias = BiasFinder(scores).biasOf(modified.value());

  aten::Exponentials weights =
      aten::exponentialsOver(aten::conformTo(modified, scores.meta()), {3});
  std::optional<aten::Scalar> fixedScale = scale.literal();
  Expr output =
      bias && fixedScale && fixedScale->asDouble() && scores.dtype() == query.dtype()
          ? aten::attention(query, key, value, aten::atleast2d(aten::castTo(bias, query.dtype())),
                            0, /*is_causal=*/false, fixedScale->asDouble(), /*enable_gqa=*/true)
          : aten::castTo(
                aten::primMatmul(aten::castTo(weights.terms, value.dtype()), perHead(value)) *
                    weights.normalizer(),
                query.dtype());
  auto perQuery = [&](const Expr &logarithm) {
    return aten::squeezeDim(
        aten::where(aten::eq(weights.total, 0), -aten::infinity, logarithm * std::numbers::log2e),
        3);
  };
  return {output, perQuery(weights.peak + aten::log(weights.total)), perQuery(weights.peak)};
}

} // namespace atenc::importer
