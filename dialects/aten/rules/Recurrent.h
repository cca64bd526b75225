#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

enum class Cell { RnnTanh, RnnRelu, Gru, Lstm };

/// The weights of one direction of one layer. The biases and the projection may be null.
struct CellWeights {
  Expr input, hidden, inputBias, hiddenBias, projection;
};

/// A network's `params`: for each layer and direction, two weights, maybe two biases, and maybe a
/// projection.
struct Network {
  llvm::ArrayRef<Expr> params;
  bool hasBiases;
  std::int64_t layers;
  bool isBidirectional;

  std::int64_t directions() const { return isBidirectional ? 2 : 1; }
  std::int64_t cells() const { return layers * directions(); }
  CellWeights weightsOf(std::int64_t cell) const;
};

/// `state` is the hidden state and, for an LSTM, the cell state.
void inferStep(Inference &result, Cell kind, const Expr &input, llvm::ArrayRef<Expr> state,
               const CellWeights &weights);
void inferNetwork(Inference &result, Cell kind, const Expr &input, llvm::ArrayRef<Expr> state,
                  const Network &network, bool batchFirst);

} // namespace atenc::aten
