#pragma once

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Common.h"

/// The header for files of formulas. Such a file includes its family's `formulas.inc`, and defines
/// a function `decomposeName` for each op `Aten_NameOp`, with the op's parameters. A formula need
/// not match the op's result types: its results are converted and broadcast to them.
namespace atenc::aten {

/// The inferred results of the op that is being decomposed.
const Inference &inferred();
/// Reshapes `value` to the inferred shape of result number `result`.
Expr asResult(const Expr &value, std::size_t result = 0);

/// A formula returns this to leave its op as it is, for a form that is a primitive.
inline const Expr keep;

using FormulaTable = llvm::StringMap<std::vector<Expr> (*)(const Arguments &)>;

inline std::vector<Expr> listOf(const Expr &result) { return {result}; }
inline std::vector<Expr> listOf(llvm::ArrayRef<Expr> results) { return results; }

} // namespace atenc::aten
