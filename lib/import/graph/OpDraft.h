#pragma once

#include "dialects/aten/Scope.h"

namespace atenc::importer {

/// The arguments of an op that is about to be built, which the importer may still edit.
struct OpDraft {
  const aten::OpSchema &schema;
  llvm::SmallVector<aten::Expr> operands;
  llvm::SmallVector<std::pair<llvm::StringRef, mlir::Attribute>> attributes;

  /// The value of the `dtype` attribute, if it is given.
  std::optional<DType> dtype() const;
  void setDType(DType dtype);
  /// Converts an operand in the current scope.
  void cast(std::size_t operand, DType dtype);
  /// What the rules infer from the types of the operands. It builds nothing.
  aten::Inference infer() const;
};

/// Whether the op makes a tensor from sizes and numbers alone, unlike `zeros_like` or `new_zeros`.
bool isFactory(const aten::OpSchema &schema);

} // namespace atenc::importer
