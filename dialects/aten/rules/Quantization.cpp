#include "dialects/aten/rules/Quantization.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

namespace atenc::aten {
namespace {

void expectCount(llvm::ArrayRef<Expr> parameters, const SymInt &count, const char *unit) {
  for (const Expr &parameter : parameters)
    if (parameter)
      require(eq(parameter.numel(), count), "expects ", parameter, " to have one element for ",
              unit, ", ", count, " in all, but its shape is ", parameter.shape());
}

void expectMatrices(const Expr &lhs, const Expr &rhs, std::int64_t summedInRhs) {
  expectRank(lhs, 2);
  expectRank(rhs, 2);
  require(rhs.dtype() == DType::I8, "expects ", rhs, " to be i8, but it is ", rhs.dtype());
  require(eq(lhs.size(1), rhs.size(summedInRhs)), "cannot multiply shapes ", lhs.shape(), " and ",
          rhs.shape());
}

} // namespace

void expectQuantizable(DType dtype) {
  require(isFloat(dtype) && dtype != DType::F64, "expects values of f32, f16 or bf16, not ", dtype);
}

Range valuesOf(DType dtype) {
  if (dtype == DType::Bool || dtype == DType::U8)
    return {0, dtype == DType::Bool ? 1 : 255};
  auto bits = static_cast<std::int64_t>(8 * bytesOf(dtype));
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

Range codeRange(DType dtype, std::optional<std::int64_t> min, std::optional<std::int64_t> max) {
  require(llvm::is_contained({DType::U8, DType::I8, DType::I16, DType::I32}, dtype),
          "expects codes of u8, i8, i16 or i32, not ", dtype);
  Range whole = valuesOf(dtype);
  Range codes{min.value_or(whole.min), max.value_or(whole.max)};
  require(codes.min >= whole.min && codes.max <= whole.max, dtype, " cannot hold codes from ",
          codes.min, " to ", codes.max);
  return codes;
}

Blocks::Blocks(const Shape &shape, const Shape &blockSize) {
  require(shape.size() == blockSize.size(), "expects 'block_size' to have a size for each of ",
          shape, ", but it is ", blockSize);
  for (auto [size, block] : llvm::zip(shape, blockSize)) {
    if (eq(block, 1).isTrue()) {
      counts.push_back(size);
      split.push_back(size);
      continue;
    }
    if (eq(block, size).isTrue()) {
      counts.emplace_back(1);
    } else {
      require(gt(block, 0), "expects 'block_size' to be positive, but it is ", blockSize);
      require(eq(mod(size, block), 0), "blocks of ", blockSize, " do not divide the shape ", shape);
      counts.push_back(floorDiv(size, block));
      split.push_back(counts.back());
    }
    within.push_back(std::ssize(split));
    split.push_back(block);
  }
}

void expectOnePerBlock(const Expr &input, const Shape &blockSize, llvm::ArrayRef<Expr> parameters) {
  expectCount(parameters, numel(Blocks(input.shape(), blockSize).counts), "each block");
}

void expectOnePerChannel(const Expr &input, std::int64_t axis, llvm::ArrayRef<Expr> parameters) {
  SymInt channels = input.size(wrapDim(axis, input.rank()));
  for (const Expr &parameter : parameters)
    if (parameter && !eq(parameter.numel(), 1).isTrue())
      expectCount(parameter, channels, "each channel");
}

void expectOnePerTensor(llvm::ArrayRef<Expr> parameters) {
  expectCount(parameters, 1, "the whole tensor");
}

void expectOnePerToken(const Expr &input, llvm::ArrayRef<Expr> parameters) {
  expectRank(input, 1, Range::infinity);
  expectCount(parameters, numel(withSize(input.shape(), -1, 1)), "each row");
  for (const Expr &parameter : parameters)
    expectBroadcastsTo(parameter, input.shape());
}

Shape groupInRow(const Expr &input, const Expr &scales, std::int64_t groupSize) {
  expectRank(input, 2);
  require(groupSize > 1, "expects 'group_size' to be above 1, but it is ", groupSize);
  bool isWholeRow = gt(groupSize, input.size(1)).isTrue() && scales.size(-1) == 1;
  return {1, isWholeRow ? input.size(1) : groupSize};
}

void inferBlockParameters(Inference &result, const std::string &mapping, const Shape &blockSize,
                          std::optional<DType> scaleDType, std::optional<DType> zeroPointDType,
                          bool keepdim) {
  require(llvm::is_contained({"ASYMMETRIC", "SYMMETRIC", "SYMMETRIC_NO_CLIPPING_ERR"}, mapping),
          "does not know the mapping '", mapping, "'");
  Blocks blocks(result.shape, blockSize);
  // torchao would then reduce all dimensions, and give one scale where it expects one for each.
  if (blocks.within.empty() && !eq(numel(result.shape), 1).isTrue())
    unsupported("blocks of one element");
  DType zeroPoint = zeroPointDType.value_or(mapping == "ASYMMETRIC" ? DType::I32 : result.dtype);
  result.shape = keepdim                 ? blocks.counts
                 : blocks.within.empty() ? Shape()
                                         : reducedShape(blocks.split, blocks.within, false);
  result.dtype = scaleDType.value_or(result.dtype);
  result.all = {result, result.with(zeroPoint)};
}

void inferTensorParameters(Inference &result, std::int64_t min, std::int64_t max) {
  require(min <= 0 && max >= 0 && min < max, "expects the codes to include 0 and one more, but ",
          "they go from ", min, " to ", max);
  require(gt(numel(result.shape), 0), "expects elements to choose a scale for");
  result.shape = {1};
  result.dtype = DType::F64;
  result.all = {result, result.with(DType::I64)};
}

void inferTokenParameters(Inference &result) {
  require(!result.shape.empty(), "expects rows to choose scales for");
  require(gt(result.shape.back(), 0), "expects elements to choose a scale for");
  result.shape.back() = 1;
  result.dtype = DType::F64;
  result.all = {result, result.with(DType::I64)};
}

void inferIntegerProduct(Inference &result, const Expr &lhs, const Expr &rhs) {
  require(lhs.dtype() == DType::I8 || lhs.dtype() == DType::U8, "expects ", lhs,
          " to be i8 or u8, but it is ", lhs.dtype());
  expectMatrices(lhs, rhs, 0);
  result.shape = {lhs.size(0), rhs.size(1)};
  result.dtype = DType::I32;
}

void inferScaledProduct(Inference &result, const Expr &input, const Expr &weight,
                        const Expr &scales) {
  expectMatrices(input, weight, 1);
  expectSameDType({input, scales});
  expectRank(scales, 1);
  expectCount(scales, weight.size(0), "each row of the weight");
  result.shape = {input.size(0), weight.size(0)};
}

const llvm::fltSemantics *float8Named(llvm::StringRef name) {
  return llvm::StringSwitch<const llvm::fltSemantics *>(name)
      .Case("float8_e4m3fn", &llvm::APFloat::Float8E4M3FN())
      .Case("float8_e5m2", &llvm::APFloat::Float8E5M2())
      .Case("float8_e4m3fnuz", &llvm::APFloat::Float8E4M3FNUZ())
      .Case("float8_e5m2fnuz", &llvm::APFloat::Float8E5M2FNUZ())
      .Default(nullptr);
}

void expectFloat8(const Expr &bits, const std::string &format) {
  require(bits.dtype() == DType::U8, "expects ", bits, " to be u8, but it is ", bits.dtype());
  require(float8Named(format) != nullptr, "does not know the format '", format, "'");
}

} // namespace atenc::aten
