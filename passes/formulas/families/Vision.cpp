#include "dialects/aten/rules/Vision.h"
#include "passes/formulas/Gradient.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Vision.formulas.inc"

namespace atenc::aten {

using std::int64_t;

static Expr decomposeNms(Expr dets, Expr scores, double iouThreshold) {
  Expr order = argsort(scores, 0, /*descending=*/true);
  Expr isKept = primSuppress(primGather(widen(dets), {unsqueeze(order, 1), iota(4)}), iouThreshold);
  return maskedSelect(order, isKept);
}

namespace {

/// The pixels that the cells of each region read along one axis, by region, cell and tap.
struct AxisTaps {
  Expr positions, weights;
};

} // namespace

/// A cell's mean of bilinear samples is separable: along each axis, a sample is two weighted taps.
static AxisTaps tapsAlong(Expr start, Expr end, const SymInt &cells, const SymInt &size,
                          int64_t samplingRatio, bool aligned) {
  Expr cell = (aligned ? end - start : maximum(end - start, 1)) / cells;
  Expr samples = samplingRatio > 0 ? castTo(samplingRatio, cell.dtype()) : ceil(cell);
  SymInt most = samplingRatio;
  if (samplingRatio <= 0) {
    // Every region gets the taps of the largest, and those that it does not need weigh nothing.
    most = Scope::current().state().newSymbol({1, Range::infinity});
    samples = primCheck(samples, samples < 0x1p24, "expects finite regions");
    primBind(castTo(reshapeTo(maximum(maxOver(samples, {0}), 1), {}), DType::I64), most);
  }
  Expr tap = iota(2 * most, 2, 3), sample = div(tap, 2, "floor"), isUpper = eq(tap & 1, 1);
  Expr at =
      start + iota(cells, 1, 3) * cell + (castTo(sample, cell.dtype()) + 0.5) * cell / samples;
  Expr isUsed = (sample < samples) & (at >= -1) & (at <= size);
  at = clamp(at, 0, size - 1);
  Expr lower = floor(at),
       position = minimum(castTo(lower, DType::I32) + castTo(isUpper, DType::I32), size - 1);
  return {where(isUsed, position, -1),
          where(isUsed, where(isUpper, at - lower, 1 - (at - lower)) / samples, 0)};
}

static Expr decomposeRoiAlign(Expr input, Expr rois, double spatialScale,
                              const SymInt &pooledHeight, const SymInt &pooledWidth,
                              int64_t samplingRatio, bool aligned) {
  SymInt regions = rois.size(0);
  auto column = [&](int64_t which) {
    return reshapeTo(widen(select(rois, 1, which)), {regions, 1, 1});
  };
  auto edge = [&](int64_t which) { return column(which) * spatialScale - (aligned ? 0.5 : 0); };
  AxisTaps rows = tapsAlong(edge(2), edge(4), pooledHeight, input.size(2), samplingRatio, aligned);
  AxisTaps columns =
      tapsAlong(edge(1), edge(3), pooledWidth, input.size(3), samplingRatio, aligned);

  // By region, row and column of cells, row and column of taps, and channel. With the channels
  // last, each tap is a run of memory.
  auto ofRows = [&](Expr value) {
    return reshapeTo(value, {regions, pooledHeight, 1, value.size(2), 1, 1});
  };
  auto ofColumns = [&](Expr value) {
    return reshapeTo(value, {regions, 1, pooledWidth, 1, value.size(2), 1});
  };
  Expr image = castTo(reshapeTo(column(0), {regions, 1, 1, 1, 1, 1}), DType::I64);
  image = primCheck(image, (image >= 0) & (image < input.size(0)),
                    "expects each region to name an image of the batch");
  Expr pixels =
      primGather(permute(widen(input), {0, 2, 3, 1}),
                 {image, ofRows(rows.positions), ofColumns(columns.positions), iota(input.size(1))},
                 {}, castTo(0, opmathDType(input.dtype())));
  return permute(sum(ofRows(rows.weights) * ofColumns(columns.weights) * pixels, Dims{3, 4}),
                 {0, 3, 1, 2});
}

static Expr decomposeRoiAlignBackward(Expr grad, Expr rois, double spatialScale,
                                      const SymInt &pooledHeight, const SymInt &pooledWidth,
                                      const SymInt &, const SymInt &, const SymInt &,
                                      const SymInt &, int64_t samplingRatio, bool aligned) {
  return transposed(grad, [&](Expr input) {
    return roiAlign(input, widen(rois), spatialScale, pooledHeight, pooledWidth, samplingRatio,
                    aligned);
  });
}

/// Samples each tap of each window, and multiplies those patches by the filters.
static Expr decomposeDeformConv(Expr input, Expr weight, Expr offset, Expr mask, Expr bias,
                                const SymInt &strideH, const SymInt &strideW, const SymInt &padH,
                                const SymInt &padW, const SymInt &dilationH,
                                const SymInt &dilationW, const SymInt &groups,
                                const SymInt &offsetGroups, bool useMask) {
  const Shape &result = inferred().shape;
  SymInt members = floorDiv(input.size(1), offsetGroups);
  Shape shape{result[0],      offsetGroups, members,  weight.size(2),
              weight.size(3), result[2],    result[3]};
  std::vector<Expr> index = indicesOf(shape);
  Shape perTap = withSize(shape, 2, 1), moves = perTap;
  moves.insert(moves.begin() + 5, 2);
  auto moved = [&](Expr position, int64_t axis) {
    return position + select(reshapeTo(widen(offset), moves), 5, axis);
  };
  Expr y = moved(index[5] * strideH - padH + index[3] * dilationH, 0);
  Expr x = moved(index[6] * strideW - padW + index[4] * dilationW, 1);

  Expr patches;
  for (int64_t corner : llvm::seq(4)) {
    auto tap = [](Expr at, int64_t isUpper, const SymInt &size) {
      Expr lower = floor(at);
      return std::pair(castTo(clamp(lower, -2, size), DType::I32) + isUpper,
                       isUpper ? at - lower : 1 - (at - lower));
    };
    auto [row, ofRow] = tap(y, corner / 2, input.size(2));
    auto [column, ofColumn] = tap(x, corner % 2, input.size(3));
    Expr term = ofRow * ofColumn *
                widen(primGather(input, {index[0], index[1] * members + index[2], row, column}, {},
                                 castTo(0, input.dtype())));
    patches = patches ? patches + term : term;
  }
  if (useMask)
    patches = patches * reshapeTo(mask, perTap);

  SymInt depth = weight.size(1) * weight.size(2) * weight.size(3);
  Expr sums = primMatmul(reshapeTo(weight, {groups, floorDiv(result[1], groups), depth}),
                         reshapeTo(castTo(patches, weight.dtype()),
                                   {result[0], groups, depth, result[2] * result[3]}));
  return asResult(sums) + reshapeTo(bias, {result[1], 1, 1});
}

static std::vector<Expr>
decomposeDeformConvBackward(Expr grad, Expr input, Expr weight, Expr offset, Expr mask, Expr bias,
                            const SymInt &strideH, const SymInt &strideW, const SymInt &padH,
                            const SymInt &padW, const SymInt &dilationH, const SymInt &dilationW,
                            const SymInt &groups, const SymInt &offsetGroups, bool useMask) {
  return pullBack(grad, {input, weight, offset, mask, bias}, [&](const std::vector<Expr> &in) {
    return deformConv(in[0], in[1], in[2], in[3], in[4], strideH, strideW, padH, padW, dilationH,
                      dilationW, groups, offsetGroups, useMask);
  });
}

} // namespace atenc::aten
