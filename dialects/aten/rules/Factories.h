#pragma once

#include "dialects/aten/rules/Views.h"

namespace atenc::aten {

/// False for a single f16 or bf16 element, which eager lets overflow to infinity.
bool checksFillValue(const Meta &filled);
void expectFillValue(const Expr &value, const Meta &filled);
SymInt arangeLength(const Scalar &start, const Scalar &end, const Scalar &step, DType dtype);
/// The result of `linspace` and `logspace`.
void inferSpaced(Meta &result, const Expr &start, const Expr &end, const SymInt &steps,
                 std::optional<DType> dtype);

/// The number of elements of a matrix that lie on or below a diagonal.
SymInt lowerTriangleSize(const SymInt &rows, const SymInt &columns, const SymInt &diagonal);

} // namespace atenc::aten
