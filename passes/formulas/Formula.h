#pragma once

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Common.h"

/// What a file of formulas needs. It includes its family's `formulas.inc`, and defines a function
/// `decomposeName` for each op `Aten_NameOp`, with the op's parameters. The results are converted
/// to the op's dtypes and broadcast to its shapes, so a formula may leave them wide or narrow.
namespace atenc::aten {

/// The inferred results of the op that is being decomposed.
const Inference &inferred();
/// `value` in the shape of one of them.
Expr asResult(const Expr &value, std::size_t result = 0);

/// What a formula returns for a form of its op that is a primitive.
inline const Expr keep;

using FormulaTable = llvm::StringMap<std::vector<Expr> (*)(const Arguments &)>;

inline std::vector<Expr> listOf(const Expr &result) { return {result}; }
inline std::vector<Expr> listOf(llvm::ArrayRef<Expr> results) { return results; }

} // namespace atenc::aten
