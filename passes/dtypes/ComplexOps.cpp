// Arithmetic keeps the two parts as values of their own, which fuse like any others. Memory holds
// them side by side, so ops that only move elements work on those pairs where they exist.

#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Complex.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "passes/dtypes/ComplexMath.h"
#include "passes/dtypes/Lowering.h"
#include "passes/formulas/Repeat.h"

using namespace mlir;

namespace atenc::aten {

static bool liesInPairs(const Expr &value) {
  return static_cast<bool>(value.value().getDefiningOp<ViewAsComplexOp>());
}

/// The parts of any tensor or number, as `dtype`.
static Complex partsOf(const Expr &value, DType dtype) {
  if (!value)
    return {};
  Complex parts{value, 0};
  if (std::optional<Scalar> literal = value.literal(); literal && literal->asComplex())
    parts = {literal->asComplex()->real(), literal->asComplex()->imag()};
  else if (liesInPairs(value))
    parts = {select(pairsOf(value), -1, 0), select(pairsOf(value), -1, 1)};
  else if (auto made = value.value().getDefiningOp<MakeComplexOp>())
    parts = {made.getReal(), made.getImag()};
  Meta meta{value.shape(), dtype,
            value.isNumber() ? Scope::current().device() : value.device().str()};
  return {conformTo(parts.re, meta), conformTo(parts.im, meta)};
}

static Complex partsOf(const Expr &value) {
  return value ? partsOf(value, realDType(value.dtype())) : Complex();
}

Expr pairsOf(const Expr &tensor) {
  if (liesInPairs(tensor))
    return tensor.value().getDefiningOp()->getOperand(0);
  auto [re, im] = partsOf(tensor);
  Expr isReal = eq(primIota(2, re.device().str()), 0);
  return where(isReal, unsqueeze(re, -1), unsqueeze(im, -1));
}

static Expr wrap(const Complex &parts, Meta result) {
  result.dtype = realDType(result.dtype);
  return makeComplex(conformTo(parts.re, result), conformTo(parts.im, result));
}

/// `op` on the real parts of its complex operands, and on the imaginary parts.
static Complex onEachPart(Operation *op) {
  SmallVector<Expr> re, im;
  for (Expr operand : op->getOperands()) {
    Complex parts =
        operand && isComplex(operand.dtype()) ? partsOf(operand) : Complex{operand, operand};
    re.push_back(parts.re);
    im.push_back(parts.im);
  }
  return {rebuild(op, re), rebuild(op, im)};
}

static Expr viewOfPairs(Operation *op, const Expr &pairs, const Meta &result) {
  if (auto permuted = dyn_cast<PermuteOp>(op)) {
    Dims dims = wrapDims(permuted.getDims(), pairs.rank() - 1);
    dims.push_back(pairs.rank() - 1);
    return permute(pairs, dims);
  }
  if (auto sliced = dyn_cast<SliceOp>(op))
    return slice(pairs, wrapDim(sliced.getDim(), pairs.rank() - 1), sliced.getStart(),
                 sliced.getEnd(), sliced.getStep());
  return (isa<ExpandOp>(op) ? broadcastTo : reshapeTo)(pairs, storedMeta(result).shape);
}

static Expr convert(const Expr &source, const Meta &result) {
  if (isComplex(result.dtype) && isComplex(source.dtype()) && !source.isNumber() &&
      (liesInPairs(source) || source.device() != result.device))
    return viewAsComplex(toCopy(pairsOf(source), realDType(result.dtype), result.device));
  if (isComplex(result.dtype))
    return wrap(partsOf(source, realDType(result.dtype)), result);
  auto [re, im] = partsOf(source);
  return toCopy(result.dtype == DType::Bool ? ne(re, 0) | ne(im, 0) : re, result.dtype,
                result.device);
}

static Expr scatter(PrimScatterOp op) {
  if (op.getCombiner().value_or("add") != "add")
    unsupported("a scatter of complex numbers that combines them by ", *op.getCombiner());
  auto perPart = [](const Expr &value) {
    return value && !value.isNumber() ? unsqueeze(value, -1) : value;
  };
  std::vector<Expr> indices;
  for (Expr index : op.getIndices())
    indices.push_back(perPart(index));
  indices.push_back(iota(2));
  return viewAsComplex(primScatter(pairsOf(op.getSelf()), indices, pairsOf(op.getSource()),
                                   perPart(op.getOnlyIf()), op.getCombiner(), op.getError(),
                                   op.getWrap(), op.getDistinct()));
}

/// `values` at `positions` of `dim`, and 1 outside it.
static Complex factorsAt(const Complex &values, int64_t dim, const Expr &positions) {
  std::vector<Expr> indices = indicesOf(values.re.shape());
  indices[dim] = positions;
  auto take = [&](const Expr &part, int outside) {
    return primGather(part, indices, {}, castTo(outside, part.dtype()));
  };
  return {take(values.re, 1), take(values.im, 0)};
}

/// No scan has two parts to its state, so this doubles the span of each product until it covers
/// all.
static Complex runningProduct(const Complex &values, int64_t dim) {
  SymInt size = values.re.size(dim);
  if (le(size, 1).isTrue())
    return values;
  Carried last = repeatWhile(
      {widen(values.re), widen(values.im), castTo(1, DType::I64)},
      [&](const Carried &at) { return at[2] < size; },
      [&](const Carried &at) -> Carried {
        Expr earlier = iota(size, dim, at[0].rank()) - at[2];
        Complex own{at[0], at[1]}, next = factorsAt(own, dim, earlier) * own;
        return {where(earlier < 0, own.re, next.re), where(earlier < 0, own.im, next.im),
                at[2] * 2};
      });
  return {last[0], last[1]};
}

static Complex productOver(Complex values, const Dims &dims) {
  for (int64_t dim : values.re.rank() ? wrapDims(dims, values.re.rank()) : Dims())
    values = factorsAt(runningProduct(values, dim), dim,
                       iota(1, dim, values.re.rank()) + (values.re.size(dim) - 1));
  return values;
}

[[noreturn]] static void refuseComplex() { refuse("expects real numbers, but has complex ones"); }

static Expr lowerElementary(Operation *op, const Meta &result) {
  Arguments arguments(op);
  StringRef name = arguments.schema().name;
  DType dtype = realDType(infer(arguments).commonDType.value_or(result.dtype));
  auto operand = [&](size_t position) {
    auto [re, im] = partsOf(arguments.operands()[position], dtype);
    return Complex{widen(re), widen(im)};
  };
  if (ComplexFunction function = complexFunctionOf(name))
    return wrap(function(operand(0)), result);
  if (name == "aten.abs")
    return conformTo(hypotenuse(operand(0).re, operand(0).im), result);
  if (name == "aten.where") {
    Expr holds = op->getOperand(0);
    return wrap(
        {where(holds, operand(1).re, operand(2).re), where(holds, operand(1).im, operand(2).im)},
        result);
  }
  if (op->getNumOperands() != 2)
    refuseComplex();
  Complex lhs = operand(0), rhs = operand(1);
  if (name == "aten.eq")
    return eq(lhs.re, rhs.re) & eq(lhs.im, rhs.im);
  if (name == "aten.ne")
    return ne(lhs.re, rhs.re) | ne(lhs.im, rhs.im);
  if (name == "aten.add" || name == "aten.sub")
    return wrap(name == "aten.add" ? lhs + rhs : lhs - rhs, result);
  if (name == "aten.mul" || name == "aten.div")
    return wrap(name == "aten.mul" ? lhs * rhs : lhs / rhs, result);
  if (name != "aten.pow")
    refuseComplex();
  return wrap(complexPower(lhs, rhs), result);
}

/// Lets a user that slices off one part read it, and not the pairs.
static Expr lowerViewAsReal(Operation *op) {
  Expr self = op->getOperand(0);
  for (Operation *user : op->getUsers())
    if (auto sliced = dyn_cast<SliceOp>(user); sliced && Expr(sliced.getResult()).size(-1) == 1)
      if (SymInt start = mod(sliced.getStart().value_or(0), 2);
          start.isConstant() && ge(sliced.getStart().value_or(0), 0).isTrue())
        sliced.replaceAllUsesWith(
            unsqueeze(start == 0 ? partsOf(self).re : partsOf(self).im, -1).value());
  return pairsOf(self);
}

Expr lowerComplex(Operation *op) {
  Expr first = op->getOperand(0);
  Meta result = Meta::of(op->getResult(0).getType());
  if (isa<ViewAsRealOp>(op))
    return lowerViewAsReal(op);
  if (isa<ToCopyOp>(op))
    return convert(first, result);
  if (isElementary(op))
    return lowerElementary(op, result);
  if (auto scattered = dyn_cast<PrimScatterOp>(op))
    return scatter(scattered);
  if (roleOf(op) == Role::View && liesInPairs(first))
    return viewAsComplex(viewOfPairs(op, pairsOf(first), result));
  if (isa<PrimMatmulOp>(op)) {
    Complex lhs = partsOf(first), rhs = partsOf(op->getOperand(1));
    return wrap({primMatmul(lhs.re, rhs.re) - primMatmul(lhs.im, rhs.im),
                 primMatmul(lhs.re, rhs.im) + primMatmul(lhs.im, rhs.re)},
                result);
  }

  Arguments arguments(op);
  if (isa<CumsumOp, CumprodOp>(op)) {
    auto dim = wrapDim(arguments.attribute<int64_t>("dim"), first.rank());
    if (!isComplex(result.dtype))
      return rebuild(op, convert(first, result));
    Complex terms = partsOf(first, realDType(result.dtype));
    return wrap(isa<CumsumOp>(op) ? Complex{cumsum(terms.re, dim), cumsum(terms.im, dim)}
                                  : runningProduct(terms, dim),
                result);
  }
  auto combiner = arguments.attribute<std::string>("combiner", "add");
  if (isa<PrimReduceOp>(op) && combiner == "mul")
    return wrap(productOver(partsOf(first), arguments.attribute<Dims>("dims")), result);
  if (combiner != "add" || roleOf(op) == Role::Host)
    refuseComplex();
  return wrap(onEachPart(op), result);
}

} // namespace atenc::aten
