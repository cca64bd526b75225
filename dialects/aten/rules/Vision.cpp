#include "dialects/aten/rules/Vision.h"

#include "dialects/aten/rules/Joining.h"

namespace atenc::aten {

void expectBoxes(const Expr &boxes, std::int64_t columns) {
  expectDType(boxes, DTypes::Float);
  expectRank(boxes, 2);
  expectShape(boxes, {boxes.size(0), columns});
}

Shape deformedShape(const Expr &input, const Expr &weight, const Expr &offset, const Expr &mask,
                    const Expr &bias, const Shape &stride, const Shape &padding,
                    const Shape &dilation, const SymInt &groups, const SymInt &offsetGroups) {
  expectDType(input, DTypes::Float);
  expectSameDType({input, weight, offset, mask, bias});
  expectRank(input, 4);
  expectRank(weight, 4);
  Shape shape = convolutionShape(input, weight, bias,
                                 kernelWindows(input, weight, stride, padding, dilation), groups);
  require(gt(offsetGroups, 0), "expects at least one group of offsets");
  require(eq(mod(input.size(1), max(offsetGroups, 1)), 0), "cannot divide ", input.size(1),
          " channels among ", offsetGroups, " groups of offsets");
  SymInt taps = offsetGroups * weight.size(2) * weight.size(3);
  expectShape(offset, withSize(shape, 1, 2 * taps));
  if (mask)
    expectShape(mask, withSize(shape, 1, taps));
  return shape;
}

} // namespace atenc::aten
