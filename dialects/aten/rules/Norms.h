#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The last dimensions of `input`, which like each of `parameters` must have `normalizedShape`.
Dims normalizedDims(const Expr &input, const Shape &normalizedShape,
                    llvm::ArrayRef<Expr> parameters = {});
/// All but `dim`, or all if that is -1.
Dims weightNormDims(const Expr &v, std::int64_t dim);

/// Each of these checks a layer's operands, and describes the statistics that it saves.
Meta layerStatistics(const Expr &input, const Shape &normalizedShape,
                     llvm::ArrayRef<Expr> parameters);
Meta groupStatistics(const Expr &input, const SymInt &groups, llvm::ArrayRef<Expr> parameters);
Meta channelStatistics(const Expr &input, const Expr &weight, const Expr &bias,
                       const Expr &runningMean, const Expr &runningVar, bool usesInput);

/// Makes the mean and the reciprocal of the standard deviation the second and third results.
void addStatistics(Inference &result, const Meta &statistics);

} // namespace atenc::aten
