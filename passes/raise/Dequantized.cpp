#include "passes/raise/Dequantized.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "passes/raise/IntegerRange.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::raise {
namespace {

bool isByte(DType dtype) { return dtype == DType::I8 || dtype == DType::U8; }

/// The tensor that `value` is a view or a conversion of, and the element of it at `index`.
std::pair<Expr, Shape> elementBehind(Value value, Shape index) {
  index = aten::broadcastIndex(value, index);
  for (Operation *op = value.getDefiningOp(); op; op = value.getDefiningOp()) {
    if (aten::roleOf(op) == aten::Role::View)
      index = aten::indexThroughView(op, index);
    else if (!isa<aten::ToCopyOp>(op))
      break;
    value = op->getOperand(0);
  }
  return {value, index};
}

Expr baseOf(const Expr &value) {
  return elementBehind(value.value(), Shape(value.rank(), 0)).first;
}

bool isShared(const Expr &parameter, const Expr &result) {
  SymInt count = baseOf(parameter).numel();
  return count == 1 || count != result.numel();
}

/// A parameter as it is stored, before any conversions that keep its values.
Expr narrowestFormOf(const Expr &parameter) {
  auto copy = parameter.value().getDefiningOp<aten::ToCopyOp>();
  Expr source = copy ? Expr(copy.getSelf()) : Expr();
  if (!source || source.isNumber())
    return parameter;
  bool isExact = isFloat(source.dtype()) ? isFloat(parameter.dtype()) &&
                                               bytesOf(source.dtype()) < bytesOf(parameter.dtype())
                                         : isByte(source.dtype()) && bytesOf(parameter.dtype()) > 1;
  return isExact ? narrowestFormOf(source) : parameter;
}

/// `found` has the steps between `value` and the matrices.
std::optional<Dequantized> matchFrom(Expr value, Dequantized found) {
  if (isByte(value.dtype())) {
    found.codes.source = value;
    return found;
  }
  found.codes.layout.absorb(value);
  Operation *op = value.value().getDefiningOp();
  if (!op || aten::roleOf(op) != aten::Role::Pointwise || value.dtype() == DType::Bool)
    return std::nullopt;
  if (!found.scale && isFloat(value.dtype()) && bytesOf(value.dtype()) == 2) {
    if (found.rounding.value_or(value.dtype()) != value.dtype())
      return std::nullopt;
    found.rounding = value.dtype();
  }
  if (isa<aten::ToCopyOp>(op)) {
    Expr source(op->getOperand(0));
    return isFloat(value.dtype()) || !isFloat(source.dtype()) ? matchFrom(source, found)
                                                              : std::nullopt;
  }
  auto matchWith = [&](Dequantized::Part &part, unsigned operand) {
    Expr rest(op->getOperand(1 - operand));
    part = {narrowestFormOf(op->getOperand(operand)), found.codes.layout};
    return rest.shape() == value.shape() && isShared(part.source, value) ? matchFrom(rest, found)
                                                                         : std::nullopt;
  };
  if (op->getName().stripDialect() == "sub" && !found.zeroPoint)
    return matchWith(found.zeroPoint, 1);
  if (op->getName().stripDialect() != "mul" || found.scale || found.zeroPoint ||
      !isFloat(value.dtype()))
    return std::nullopt;
  std::optional<Dequantized> byRight = matchWith(found.scale, 1);
  return byRight ? byRight : matchWith(found.scale, 0);
}

bool isUniformIn(const Dequantized::Part &part, const Shape &index, StringRef loop) {
  if (!part || part.source.numel() == 1)
    return true;
  return !part.layout.pads() &&
         llvm::none_of(elementBehind(part.source.value(), part.layout.indexBefore(index)).second,
                       [&](const SymInt &position) { return position.dependsOn(loop); });
}

} // namespace

std::optional<Dequantized> Dequantized::match(const Expr &matrices) {
  std::optional<Dequantized> found = matchFrom(matrices, {.shape = matrices.shape()});
  if (found && found->zeroPoint && soleValueOf(found->zeroPoint.source) == 0)
    found->zeroPoint = {};
  if (found && !found->scale)
    found->rounding.reset();
  return found;
}

bool Dequantized::hasConstantCodes() const {
  return aten::constantDataOf(baseOf(codes.source).value()) != nullptr;
}

int64_t Dequantized::groupAlong(int64_t dim) const {
  Shape index;
  for (const SymInt &size : shape)
    index.push_back(SymInt::index(concat("i", index.size()), size));
  int64_t length = shape[aten::wrapDim(dim, std::ssize(shape))].offset();
  for (int64_t groups = 1; groups < length; ++groups) {
    if (length % groups != 0)
      continue;
    int64_t group = length / groups;
    Shape split = aten::withSize(
        index, dim, SymInt::index("group", groups) * group + SymInt::index("member", group));
    if (isUniformIn(scale, split, "member") && isUniformIn(zeroPoint, split, "member"))
      return group;
  }
  return 1;
}

Expr Dequantized::perGroup(const Part &part, DType dtype, int64_t dim, int64_t group) const {
  Expr values = aten::castTo(part.source, dtype);
  values = values.numel() == 1 ? aten::reshapeTo(values, {}) : part.layout.apply(values);
  return aten::slice(aten::broadcastTo(values, shape), dim, 0, std::nullopt, group);
}

} // namespace atenc::raise
