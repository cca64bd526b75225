#include "dialects/aten/rules/Recurrent.h"

namespace atenc::aten {

static void expectShape(const Expr &operand, const Shape &shape) {
  if (operand)
    require(sameShape(operand.shape(), shape), "expects ", operand, " to have shape ", shape,
            ", but it has ", operand.shape());
}

static void expectWeights(Cell kind, const SymInt &features, llvm::ArrayRef<Expr> state,
                          const CellWeights &weights) {
  expectSameDType({state.front(), weights.input, weights.hidden, weights.inputBias,
                   weights.hiddenBias, weights.projection});
  SymInt outputs = state.front().size(-1);
  SymInt units = state.back().size(-1);
  std::int64_t gates = kind == Cell::Gru ? 3 : 1;
  if (kind == Cell::Lstm)
    gates = 4;
  expectShape(weights.input, {units * gates, features});
  expectShape(weights.hidden, {units * gates, weights.projection ? outputs : units});
  expectShape(weights.inputBias, {units * gates});
  expectShape(weights.hiddenBias, {units * gates});
  expectShape(weights.projection, {outputs, units});
  if (!weights.projection)
    expectShape(state.front(), state.back().shape());
}

/// Each part of the state has the sizes `leading`, and then one of its own.
static void appendState(Inference &result, const Expr &input, llvm::ArrayRef<Expr> state,
                        const Shape &leading) {
  expectDType(input, DTypes::Float);
  for (const Expr &part : state) {
    expectSameDType({input, part});
    Shape shape = leading;
    shape.push_back(part.size(-1));
    expectShape(part, shape);
    result.all.push_back(result.with(shape));
  }
}

CellWeights Network::weightsOf(std::int64_t cell) const {
  std::size_t count = params.size() / cells();
  llvm::ArrayRef<Expr> own = params.slice(cell * count, count);
  return {own[0], own[1], hasBiases ? own[2] : Expr(), hasBiases ? own[3] : Expr(),
          count % 2 ? own.back() : Expr()};
}

void inferStep(Inference &result, Cell kind, const Expr &input, llvm::ArrayRef<Expr> state,
               const CellWeights &weights) {
  expectRank(input, 2);
  appendState(result, input, state, {input.size(0)});
  expectWeights(kind, input.size(1), state, weights);
}

void inferNetwork(Inference &result, Cell kind, const Expr &input, llvm::ArrayRef<Expr> state,
                  const Network &network, bool batchFirst) {
  expectRank(input, 3);
  require(gt(input.size(batchFirst), 0), "expects a sequence of at least one step");
  std::int64_t count = std::ssize(network.params);
  require(network.layers > 0 && network.layers <= count, "expects weights for each of at least ",
          "one layer, but has ", count, " for ", network.layers);
  std::int64_t plain = network.cells() * (network.hasBiases ? 4 : 2);
  require(count == plain || (kind == Cell::Lstm && count == plain + network.cells()), "expects ",
          plain, " tensors in 'params', but has ", count);

  SymInt outputs = state.front().size(-1) * network.directions();
  result.all = {result.with(withSize(input.shape(), 2, outputs))};
  appendState(result, input, state, {network.cells(), input.size(!batchFirst)});
  for (std::int64_t cell : llvm::seq(network.cells()))
    expectWeights(kind, cell < network.directions() ? input.size(2) : outputs, state,
                  network.weightsOf(cell));
}

} // namespace atenc::aten
