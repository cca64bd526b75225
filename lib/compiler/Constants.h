#pragma once

#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "runtime/program/Program.h"

namespace atenc::compiler {

/// Adds a constant to a program for each weight that its entries use, and a slot if that is state.
class ConstantTable {
public:
  ConstantTable(runtime::Program &program, const aten::Weights &weights)
      : program_(program), weights_(weights) {}

  /// The weight's position among the constants. Throws `Error`.
  std::size_t positionOf(aten::WeightOp weight);

private:
  std::size_t positionOfState(aten::WeightOp weight, const Tensor &data,
                              runtime::Constant constant);

  runtime::Program &program_;
  const aten::Weights &weights_;
  /// Keyed by (address, bytes, is on device), so that tied weights are stored once.
  std::map<std::tuple<void *, std::size_t, bool>, std::size_t> readOnly_;
  /// The position of each state's slot, by the weight's key.
  llvm::StringMap<std::size_t> slots_;
};

/// Marks the constants that are all zeros, and merges the read-only ones that have equal bytes.
void compactConstants(runtime::Program &program);

} // namespace atenc::compiler
