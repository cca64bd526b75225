#pragma once

#include "dialects/aten/rules/Reductions.h"

namespace atenc::aten {

Shape quantilesShape(const Expr &self, const Expr &q, std::optional<std::int64_t> dim, bool keepdim,
                     const std::string &interpolation);

/// The number of bins along each of `axes`. One count serves them all.
Shape binCounts(const SymInt &axes, const Dims &counts,
                const std::optional<std::vector<double>> &range);
Shape binCounts(const SymInt &axes, const std::vector<Expr> &edges);
/// Gives the histogram, the edges of its bins, or the one and then the other. `self` holds
/// `points`.
void inferHistogram(Inference &result, const Expr &self, const Shape &points, const Expr &weight,
                    const Shape &counts, bool hasCounts, bool hasEdges);

/// The shape of the steps between neighbours along `dim`, of heights `y` at positions `x`.
Shape stepsShape(const Expr &y, const Expr &x, std::int64_t dim);
/// The dimensions that `gradient` differentiates along.
Dims differencedDims(const Expr &self, const std::optional<Dims> &dims, std::int64_t edgeOrder);

} // namespace atenc::aten
