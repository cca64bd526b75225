// With activations (a - za) * sa and weights w, a product is sa * (sum(a * w) - za * sum(w)). Only
// the first sum is a matmul, of integers, and the second is constant if the weights are.

#include "dialects/aten/Builders.h"
#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/Warnings.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Primitives.h"
#include "passes/formulas/Expand.h"
#include "passes/formulas/Reduce.h"
#include "passes/formulas/Taps.h"
#include "passes/raise/Dequantized.h"
#include "passes/raise/IntegerRange.h"
#include "passes/raise/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

namespace atenc {
#define GEN_PASS_DEF_RAISEQUANTIZEDMATMULS
#include "passes/raise/Passes.h.inc"
} // namespace atenc

using namespace mlir;
using namespace atenc::aten;

namespace atenc::raise {
namespace {

Expr transposed(const Expr &matrices) {
  Dims order = allDims(matrices.rank());
  std::swap(order.back(), order[order.size() - 2]);
  return permute(matrices, order);
}

/// The operands of `prim_quantized_matmul` that stand for the weights.
struct Encoded {
  Expr codes, scales, zeroPoints;
  /// A scale for each column, which multiplies the result instead.
  Expr columnScales;
  int64_t bits = 8;
  /// That of the codes less their zero points.
  Range steps;
  std::optional<DType> rounding;

  int64_t magnitude() const { return std::max(-steps.min, steps.max); }
};

/// One matmul of `input` by dequantised `weights`. The product of floats is the fallback.
class Raising {
public:
  Raising(Expr input, Dequantized weights, int64_t largestByteFactor, DType bytes, bool onlyBytes)
      : input_(input), activations_(Dequantized::match(input)), weights_(std::move(weights)),
        depth_(input.size(-1).constant().value_or(0)), largestByteFactor_(largestByteFactor),
        bytes_(bytes), onlyBytes_(onlyBytes) {}

  /// Null if the matmul has to stay as it is.
  Expr build() {
    bool isOfIntegers = input_.dtype() == DType::I32;
    if (!check(depth_ > 0, "the length of its sums is not fixed") ||
        !check(isOfIntegers || opmathDType(input_.dtype()) == DType::F32, "it is in ",
               input_.dtype()))
      return {};
    std::optional<Encoded> encoded = encode();
    if (!encoded || (onlyBytes_ && (encoded->bits != 8 || encoded->scales || encoded->zeroPoints)))
      return {};
    if (activations_ && canMultiplyCodes(*encoded))
      return ofCodes(*encoded);
    return isOfIntegers || onlyBytes_ ? Expr() : ofFloats(*encoded);
  }

  /// Why codes of the program are multiplied as floats; empty if none are.
  const std::string &obstacle() const { return obstacle_; }

private:
  template <typename... Parts>
  bool check(bool holds, const Parts &...otherwise) {
    if (!holds)
      obstacle_ = concat(otherwise...);
    return holds;
  }

  std::optional<Encoded> encode() {
    group_ = weights_.groupAlong(-2);
    const Dequantized::Part &codes = weights_.codes, &zeroPoint = weights_.zeroPoint;
    Range range = integerRangeOf(codes.source).value_or(Range());
    std::optional<Range> zeros = zeroPoint ? integerRangeOf(zeroPoint.source) : Range{0, 0};
    // Unsigned codes become signed, and their zero points move with them.
    int64_t shift = codes.source.dtype() == DType::I8 ? 0 : range.max < 16 ? 8 : 128;
    if (!check(group_ == depth_ || group_ % groupMultiple == 0, "the weight has groups of ", group_,
               " along its sums, which is no multiple of ", groupMultiple) ||
        !check(!codes.layout.pads(), "the weight is padded") ||
        !check(zeros && fitsIn(*zeros, {signedBytes.min + shift, signedBytes.max + shift}),
               "the weight's zero points are not known to be bytes"))
      return std::nullopt;

    auto signedOf = [&](const Expr &values) {
      return castTo(shift ? castTo(values, DType::I16) - shift : values, DType::I8);
    };
    Encoded encoded{.codes = codes.layout.apply(signedOf(codes.source)),
                    .bits = fitsIn(range, {shift - 8, shift + 7}) ? 4 : 8,
                    .steps = {range.min - zeros->max, range.max - zeros->min}};
    if (zeroPoint || shift)
      encoded.zeroPoints = weights_.perGroup(
          {signedOf(zeroPoint ? zeroPoint.source : 0), zeroPoint.layout}, DType::I8, -2, group_);
    if (const Dequantized::Part &scale = weights_.scale) {
      bool isHalf = isFloat(scale.source.dtype()) && bytesOf(scale.source.dtype()) == 2;
      (group_ == depth_ ? encoded.columnScales : encoded.scales) =
          weights_.perGroup(scale, isHalf ? scale.source.dtype() : DType::F32, -2, group_);
    }
    return encoded;
  }

  /// Whether the activations' zero points are known to fit the dtype of their codes.
  bool zeroPointsAreCodes() const {
    const Dequantized::Part &zeroPoint = activations_->zeroPoint;
    std::optional<Range> zeros = zeroPoint ? integerRangeOf(zeroPoint.source) : Range{0, 0};
    bool isUnsigned = activations_->codes.source.dtype() == DType::U8;
    return zeros && fitsIn(*zeros, isUnsigned ? unsignedBytes : signedBytes);
  }

  bool canMultiplyCodes(const Encoded &encoded) {
    if (input_.dtype() == DType::I32)
      return !activations_->zeroPoint;
    return check(activations_->groupAlong(-1) == depth_,
                 "the scale of the activations changes along its sums") &&
           check(!activations_->codes.layout.pads() || zeroPointsAreCodes(),
                 "it pads with a zero point that is not known to be a code") &&
           check(group_ * unsignedBytes.max * encoded.magnitude() <= INT32_MAX, "a sum of ", group_,
                 " products could overflow i32");
  }

  Expr ofFloats(Encoded encoded) const {
    encoded.rounding = weights_.rounding;
    if (encoded.rounding && encoded.columnScales)
      std::swap(encoded.scales, encoded.columnScales);
    Rearrangement layout;
    Expr source = input_;
    layout.absorb(source);
    return scaled(multiply(layout.apply(widen(source), 0), encoded), encoded.columnScales);
  }

  Expr ofCodes(const Encoded &encoded) const {
    const Dequantized &input = *activations_;
    Expr padding = input.zeroPoint ? input.zeroPoint.source : 0;
    Expr codes = input.codes.layout.apply(
        input.codes.source, input.codes.layout.pads() ? reshapeTo(padding, {}) : Expr());
    auto perRow = [&](const Dequantized::Part &part, DType dtype) {
      return part ? input.perGroup(part, dtype, -1, depth_) : Expr();
    };

    // What is still to subtract from each of `codes`: a number, and one for each row.
    int64_t offset = 0;
    Dequantized::Part zeroPoint = input.zeroPoint;
    if (encoded.magnitude() > largestByteFactor_ || !fitsIn(encoded.steps, signedBytes)) {
      codes = castTo(codes, DType::I16);
      if (zeroPoint && zeroPointsAreCodes())
        codes = codes - perRow(std::exchange(zeroPoint, {}), DType::I16);
    } else if (codes.dtype() != bytes_) {
      offset = bytes_ == DType::U8 ? 128 : -128;
      codes = castTo(codes, bytes_) ^ offset;
    }

    Expr sums = multiply(codes, encoded);
    if (zeroPoint)
      sums = castTo(sums, DType::F32) -
             (perRow(zeroPoint, DType::F32) + offset) * castTo(columnSums(encoded), DType::F32);
    else if (offset)
      sums = sums - columnSums(encoded) * offset;
    if (input_.dtype() == DType::I32)
      return sums;
    return scaled(scaled(castTo(sums, DType::F32), perRow(input.scale, DType::F32)),
                  encoded.columnScales);
  }

  static Expr scaled(const Expr &values, const Expr &scale) {
    return scale ? values * widen(scale) : values;
  }

  /// The product with a row of ones.
  Expr columnSums(const Encoded &encoded) const {
    Expr columns = transposed(encoded.codes);
    Shape groups = withSize(columns.shape(), -1, depth_ / group_), split = groups;
    split.emplace_back(group_);
    Expr sums = sumOver(castTo(view(columns, split), DType::I32), {columns.rank()});
    sums = transposed(view(sums, groups));
    if (encoded.zeroPoints)
      sums = sums - castTo(encoded.zeroPoints, DType::I32) * group_;
    return encoded.scales ? sumOver(scaled(sums, encoded.scales), {sums.rank() - 2}) : sums;
  }

  Expr multiply(Expr input, const Encoded &encoded) const {
    Expr codes = encoded.codes;
    if (depth_ % groupMultiple != 0) {
      int64_t missing = groupMultiple - (depth_ % groupMultiple);
      Expr steps = iota(depth_ + missing);
      // As a part of a concatenation, the input keeps the loops of its own kernel.
      input = cat({input, newZeros(input, withSize(input.shape(), -1, missing))}, -1);
      codes = transposed(gatherLast(transposed(codes), {steps}, 0));
    }
    return primQuantizedMatmul(input, codes, encoded.scales, encoded.zeroPoints, encoded.bits,
                               encoded.steps.min, encoded.steps.max, encoded.rounding);
  }

  Expr input_;
  std::optional<Dequantized> activations_;
  Dequantized weights_;
  int64_t depth_, group_ = 0, largestByteFactor_;
  /// The dtype in which the target takes activations of 8 bits.
  DType bytes_;
  bool onlyBytes_;
  std::string obstacle_;
};

struct RaiseQuantizedMatmulsPass
    : ThrowingPass<impl::RaiseQuantizedMatmulsBase<RaiseQuantizedMatmulsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    SmallVector<PrimMatmulOp> matmuls;
    getOperation().walk([&](PrimMatmulOp matmul) {
      Expr lhs(matmul.getSelf()), rhs(matmul.getOther());
      if (lhs.numel() == 0 || rhs.numel() == 0 || bytesOf(lhs.dtype()) == 1)
        return;
      // Weights on the left, as in a transposed convolution, change sides.
      if (std::optional<Dequantized> left = Dequantized::match(lhs);
          (left && left->hasConstantCodes()) || Dequantized::match(rhs))
        matmuls.push_back(matmul);
    });
    if (matmuls.empty())
      return;
    FunctionState state(getOperation());
    std::set<std::string> warnings;
    for (PrimMatmulOp matmul : matmuls)
      raiseOne(matmul, state, warnings);
    for (const std::string &warning : warnings)
      emitWarning(getOperation().getLoc(), warning);
    // Products of one input, such as Q, K and V, then share its codes.
    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, getOperation().getBody());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(), getOperation());
  }

  void raiseOne(PrimMatmulOp matmul, FunctionState &state, std::set<std::string> &warnings) {
    OpBuilder builder(matmul);
    Scope scope(builder, matmul.getLoc(), state, Expr(matmul.getResult()).device().str());
    Operation *before = matmul->getPrevNode();
    Expr lhs(matmul.getSelf()), rhs(matmul.getOther());
    std::optional<Dequantized> left = Dequantized::match(lhs), right = Dequantized::match(rhs);
    bool swaps = left && left->hasConstantCodes() && !(right && right->hasConstantCodes());
    if (swaps)
      std::tie(lhs, rhs) = std::pair(transposed(rhs), transposed(lhs));
    std::optional<Dequantized> weights = swaps ? Dequantized::match(rhs) : right;
    if (!weights)
      return;
    if (onlyBytes && !Dequantized::match(lhs))
      return;
    Raising raising(lhs, *weights, largestByteFactor, multipliesSignedBytes ? DType::I8 : DType::U8,
                    onlyBytes);
    if (Expr product = raising.build())
      matmul.replaceAllUsesWith((swaps ? transposed(product) : product).value());
    expandFully(before ? std::next(before->getIterator()) : matmul->getBlock()->begin(),
                matmul->getIterator(), state);
    if (weights->scale && !raising.obstacle().empty())
      warnings.insert(afterSource(
          matmul, concat(originOf(matmul).op,
                         " is quantised, but multiplies floats: ", raising.obstacle())));
  }
};

} // namespace
} // namespace atenc::raise
