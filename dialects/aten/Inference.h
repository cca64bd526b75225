#pragma once

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/Schema.h"

namespace atenc::aten {

/// A condition on sizes that their ranges neither prove nor refute, so a run must check it.
struct Requirement {
  SymInt condition;
  std::string message;
};

/// The result of an op's inference rules. The base class describes the first result.
struct Inference : Meta {
  /// All the results, for an op that has several. Without it, they are all like the first.
  std::vector<Meta> all;
  /// The dtype that the promoted operands convert to, and their names.
  std::optional<DType> commonDType;
  std::vector<llvm::StringRef> promoted;
  std::vector<Requirement> requirements;
  /// The symbols that `dataDependentSize` returned.
  Shape symbols;

  /// The first result with another dtype or shape.
  Meta with(DType other) const { return {shape, other, device}; }
  Meta with(Shape other) const { return {std::move(other), dtype, device}; }

  llvm::SmallVector<mlir::Type> types(mlir::MLIRContext *context) const;
};

/// Runs an op's rules, which throw `Error` for what eager refuses. `newSymbol` names data-dependent
/// sizes beyond those in the op's `aten.symbols`.
Inference infer(const Arguments &arguments, llvm::function_ref<SymInt()> newSymbol = nullptr);

/// For a rule: a new symbol for a data-dependent size. The op's formula binds it with `primBind`.
SymInt dataDependentSize();

namespace detail {
void requireAtRunTime(Requirement requirement);
}

/// For a rule or a formula: refuses the op if `condition` is false, now or when the program runs.
template <typename... Parts>
void require(const SymInt &condition, const Parts &...message) {
  if (condition.isFalse())
    refuse(message...);
  if (!condition.isTrue())
    detail::requireAtRunTime({condition, concat(message...)});
}

} // namespace atenc::aten
