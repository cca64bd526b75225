#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// A tensor that a custom op takes or gives, as the host's function sees it.
struct FunctionOperand {
  /// Empty for a result.
  std::string name;
  DType dtype;
};

/// The `signature` of a `prim_call`, such as `x:f32 scale:f64 :f32`.
std::string printSignature(llvm::ArrayRef<FunctionOperand> operands);
std::vector<FunctionOperand> parseSignature(llvm::StringRef signature);

void inferCall(Inference &result, const std::vector<Expr> &arguments, const std::string &signature,
               const Dims &ranks, const Shape &sizes);

} // namespace atenc::aten
