#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// Refuses all but f32, f16 and bf16.
void expectQuantizable(DType dtype);

/// The values of a dtype of integers, or of bool.
Range valuesOf(DType dtype);

/// The smallest and the largest code. An absent bound is that of `dtype`, which must hold both.
Range codeRange(DType dtype, std::optional<std::int64_t> min, std::optional<std::int64_t> max);

/// A shape with each dimension split into its blocks and the positions within one.
struct Blocks {
  Blocks(const Shape &shape, const Shape &blockSize);

  /// The split shape. A dimension that is one block, or has blocks of one element, stays whole.
  Shape split;
  /// The dimensions of `split` that lie within a block.
  Dims within;
  /// The number of blocks along each original dimension.
  Shape counts;
};

void expectOnePerBlock(const Expr &input, const Shape &blockSize, llvm::ArrayRef<Expr> parameters);
void expectOnePerChannel(const Expr &input, std::int64_t axis, llvm::ArrayRef<Expr> parameters);
void expectOnePerTensor(llvm::ArrayRef<Expr> parameters);
void expectOnePerToken(const Expr &input, llvm::ArrayRef<Expr> parameters);
/// The block size of PT2E's ops by group.
Shape groupInRow(const Expr &input, const Expr &scales, std::int64_t groupSize);

void inferBlockParameters(Inference &result, const std::string &mapping, const Shape &blockSize,
                          std::optional<DType> scaleDType, std::optional<DType> zeroPointDType,
                          bool keepdim);
void inferTensorParameters(Inference &result, std::int64_t min, std::int64_t max);
void inferTokenParameters(Inference &result);

void inferIntegerProduct(Inference &result, const Expr &lhs, const Expr &rhs);
void inferScaledProduct(Inference &result, const Expr &input, const Expr &weight,
                        const Expr &scales);

/// Null unless `name` is PyTorch's for a signed float of 8 bits.
const llvm::fltSemantics *float8Named(llvm::StringRef name);
void expectFloat8(const Expr &bits, const std::string &format);

} // namespace atenc::aten
