#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The values of `reduction`, numbered as in ATen.
enum LossReduction { NoReduction, MeanReduction, SumReduction };

Shape lossShape(const Shape &elements, std::int64_t reduction);

/// The dimension of the classes, which follows the batch if there is one.
inline std::int64_t classDim(const Expr &scores) { return scores.rank() > 1; }
/// The shape of the losses of `self` against the class indices `target`.
Shape labelledShape(const Expr &self, const Expr &target, const Expr &weight);
/// Whether `target` holds a probability for each class, as opposed to indices.
bool holdsProbabilities(const Expr &target);
void inferCrossEntropy(Inference &result, const Expr &self, const Expr &target, const Expr &weight,
                       const SymInt &ignoreIndex, double labelSmoothing);

Shape distancesShape(const Expr &x1, const Expr &x2);
/// The condition that eager's `cdist` uses a matmul, the only path that accepts f16 and bf16.
SymInt multipliesForDistances(const Expr &x1, const Expr &x2, double order, std::int64_t mode);
/// Refuses f16 and bf16.
void expectFullWidth(const Expr &operand, const SymInt &unless = 0);

} // namespace atenc::aten
