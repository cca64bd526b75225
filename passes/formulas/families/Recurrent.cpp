#include "dialects/aten/rules/Recurrent.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Repeat.h"

#include "dialects/aten/ops/Recurrent.formulas.inc"

namespace atenc::aten {

/// The hidden state and, for an LSTM, the cell state.
using State = std::vector<Expr>;

static State gruStep(Expr fromInput, Expr fromState, Expr hidden) {
  std::vector<Expr> x = tensorSplit(fromInput, 3, 1);
  std::vector<Expr> h = tensorSplit(fromState, 3, 1);
  Expr candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
  return {(hidden - candidate) * sigmoid(x[1] + h[1]) + candidate};
}

static State lstmStep(Expr sums, Expr cell, Expr projection) {
  std::vector<Expr> gates = tensorSplit(sums, 4, 1);
  cell = sigmoid(gates[1]) * cell + sigmoid(gates[0]) * tanh(gates[2]);
  Expr hidden = sigmoid(gates[3]) * tanh(cell);
  return {projection ? linear(hidden, projection) : hidden, cell};
}

/// `fromInput` is the input's contribution to the gates, `linear(input, w_ih, b_ih)`.
static State step(Cell kind, Expr fromInput, const State &state, const CellWeights &weights) {
  Expr fromState = linear(state[0], weights.hidden, weights.hiddenBias);
  if (kind == Cell::Gru)
    return gruStep(fromInput, fromState, state[0]);
  Expr sums = fromInput + fromState;
  if (kind == Cell::Lstm)
    return lstmStep(sums, state[1], weights.projection);
  return {kind == Cell::RnnTanh ? tanh(sums) : relu(sums)};
}

/// `sweep` as a loop, which writes each step's hidden state in place.
static Expr sweepInLoop(Cell kind, Expr projected, std::int64_t timeDim, bool isReversed,
                        State &state, const CellWeights &weights) {
  SymInt length = projected.size(timeDim);
  Expr hidden = state[0];
  state.push_back(newZeros(hidden, withSize(projected.shape(), 2, hidden.size(1))));
  state = repeatFor(length, state, [&](const Carried &at, const SymInt &turn) {
    auto atTurn = [&](const Expr &sequence) {
      std::vector<Expr> indices = indicesOf({hidden.size(0), sequence.size(2)});
      indices.insert(indices.begin() + timeDim,
                     castTo(isReversed ? length - 1 - turn : turn, DType::I64));
      return indices;
    };
    State next =
        step(kind, primGather(projected, atTurn(projected)), {at.begin(), at.end() - 1}, weights);
    next.push_back(primScatter(at.back(), atTurn(at.back()), next[0]));
    return next;
  });
  Expr outputs = state.back();
  state.pop_back();
  return outputs;
}

/// Advances `state` over a sequence, and gives the hidden state after each step.
static Expr sweep(Cell kind, Expr input, std::int64_t timeDim, bool isReversed, State &state,
                  const CellWeights &weights) {
  constexpr std::int64_t maxUnrolled = 8;
  // One matmul projects the input for all time steps.
  Expr projected = linear(input, weights.input, weights.inputBias);
  if (std::optional<std::int64_t> length = input.size(timeDim).constant();
      !length || length > maxUnrolled)
    return sweepInLoop(kind, projected, timeDim, isReversed, state, weights);
  std::vector<Expr> steps = unbind(projected, timeDim);
  for (Expr &value : llvm::reverse_conditionally(steps, isReversed)) {
    state = step(kind, value, state, weights);
    value = state[0];
  }
  return stack(steps, timeDim);
}

/// Returns the last layer's outputs, then the final hidden states and, for an LSTM, cell states.
static std::vector<Expr> runNetwork(Cell kind, Expr input, const State &initial,
                                    const Network &network, double dropoutP, bool batchFirst) {
  std::vector<std::vector<Expr>> last(initial.size());
  for (std::int64_t layer : llvm::seq(network.layers)) {
    if (layer > 0 && dropoutP > 0)
      input = dropout(input, dropoutP, /*train=*/true);
    std::vector<Expr> outputs;
    for (std::int64_t direction : llvm::seq(network.directions())) {
      std::int64_t cell = layer * network.directions() + direction;
      State state;
      for (const Expr &part : initial)
        state.push_back(select(part, 0, cell));
      outputs.push_back(
          sweep(kind, input, batchFirst ? 1 : 0, direction == 1, state, network.weightsOf(cell)));
      for (auto [parts, part] : llvm::zip_equal(last, state))
        parts.push_back(part);
    }
    input = cat(outputs, 2);
  }
  std::vector<Expr> results{input};
  for (const std::vector<Expr> &parts : last)
    results.push_back(stack(parts));
  return results;
}

template <int kind>
static std::array<Expr, 2> decomposeNetwork(Expr input, Expr hx, const std::vector<Expr> &params,
                                            bool hasBiases, std::int64_t numLayers, double dropout,
                                            bool train, bool bidirectional, bool batchFirst) {
  std::vector<Expr> results =
      runNetwork(static_cast<Cell>(kind), input, {hx},
                 {params, hasBiases, numLayers, bidirectional}, train ? dropout : 0, batchFirst);
  return {results[0], results[1]};
}

static std::array<Expr, 3> decomposeLstm(Expr input, Expr hx0, Expr hx1,
                                         const std::vector<Expr> &params, bool hasBiases,
                                         std::int64_t numLayers, double dropout, bool train,
                                         bool bidirectional, bool batchFirst) {
  std::vector<Expr> results =
      runNetwork(Cell::Lstm, input, {hx0, hx1}, {params, hasBiases, numLayers, bidirectional},
                 train ? dropout : 0, batchFirst);
  return {results[0], results[1], results[2]};
}

template <int kind>
static Expr decomposeStep(Expr input, Expr hx, Expr wIh, Expr wHh, Expr bIh, Expr bHh) {
  return step(static_cast<Cell>(kind), linear(input, wIh, bIh), {hx}, {wIh, wHh, bIh, bHh})[0];
}

static std::array<Expr, 2> decomposeLstmCell(Expr input, Expr hx0, Expr hx1, Expr wIh, Expr wHh,
                                             Expr bIh, Expr bHh) {
  State state = step(Cell::Lstm, linear(input, wIh, bIh), {hx0, hx1}, {wIh, wHh, bIh, bHh});
  return {state[0], state[1]};
}

} // namespace atenc::aten
