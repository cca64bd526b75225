#pragma once

#include "lib/import/graph/GraphFrame.h"

namespace atenc::importer {

/// A float argument, such as `alpha`, that only a run will tell, and that multiplies an operand. No
/// attribute can hold it, so the op gets the product and a factor of 1.
struct Factor {
  static std::optional<Factor> of(const Node &node, const aten::OpSchema &schema,
                                  const GraphFrame &frame);

  /// Forms the product. Operands, which have their parameters' names, are widened to f32 or f64,
  /// since eager does not round it to f16 or bf16.
  void scale(const aten::OpSchema &schema, llvm::MutableArrayRef<aten::Expr> operands) const;
  /// Gives the op's first result its dtype back.
  aten::Expr narrow(const aten::Expr &result) const;

  llvm::StringRef parameter, operand;
  aten::Expr value;
  DType resultDType;
};

} // namespace atenc::importer
