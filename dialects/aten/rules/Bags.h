#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The values of `mode`, numbered as in ATen.
enum BagMode { SumOfBag, MeanOfBag, MaxOfBag };

void inferBags(Inference &result, const Expr &weight, const Expr &indices, const Expr &offsets,
               std::int64_t mode, const Expr &sampleWeights, bool includesLastOffset,
               bool skipsRows, bool isForwardOnly);

Shape segmentsShape(const Expr &data, const std::string &reduce, const Expr &lengths,
                    const Expr &offsets, std::int64_t axis);

} // namespace atenc::aten
