#pragma once

#include "lib/import/graph/GraphFrame.h"

namespace atenc::importer {

/// A float argument, such as `alpha`, that scales an operand and is known only at run time. No
/// attribute can hold it, so the op gets the already scaled operand and a factor of 1.
struct Factor {
  static std::optional<Factor> of(const Node &node, const aten::OpSchema &schema,
                                  const GraphFrame &frame);

  /// Multiplies the operand by the factor. `operands` must have their parameters' names. They are
  /// widened to f32 or f64, since eager does not round the scaled operand to f16 or bf16.
  void scale(const aten::OpSchema &schema, llvm::MutableArrayRef<aten::Expr> operands) const;
  /// Converts the op's first result back to `resultDType`.
  aten::Expr narrow(const aten::Expr &result) const;

  llvm::StringRef parameter, operand;
  aten::Expr value;
  DType resultDType;
};

} // namespace atenc::importer
