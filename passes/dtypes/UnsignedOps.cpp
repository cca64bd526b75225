// Most ops give the same bits for signed and unsigned integers. The others see the values: in i64
// where that holds them, and for u64 with the sign bit flipped, which keeps their order.

#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "passes/dtypes/Lowering.h"
#include "passes/formulas/NumericLimits.h"

using namespace mlir;

namespace atenc::aten {

Expr bitsOf(const Expr &tensor) { return tensor.value().getDefiningOp()->getOperand(0); }

static Expr flipped(const Expr &bits) { return bits ^ lowestOf(bits.dtype()); }

/// The values that `bits` stand for, as i64. Those of u64 from 2 ** 63 up wrap around.
static Expr zeroExtend(const Expr &bits) {
  int64_t width = 8 * bytesOf(bits.dtype());
  return width == 64 ? bits : castTo(bits, DType::I64) & llvm::maxUIntN(width);
}

/// `value` converted to `dtype`, and stored as that is.
static Expr convert(Expr value, DType dtype) {
  if (DType from = value.dtype(); isWideUnsigned(from)) {
    value = zeroExtend(bitsOf(value));
    // The bit that halving drops must still count when the half is rounded.
    if (from == DType::U64 && isFloat(dtype)) {
      Expr half = (bitwiseRightShift(value, 1) & Range::infinity) | (value & 1);
      return where(value < 0, castTo(half, dtype) * 2, castTo(value, dtype));
    }
  } else if (isFloat(from) && isWideUnsigned(dtype)) {
    value = widen(value);
    value = castTo(dtype == DType::U64 ? where(value >= 0x1p63, value - 0x1p64, value) : value,
                   DType::I64);
  }
  return castTo(value, storedDType(dtype));
}

static Expr lowerElementary(Operation *op) {
  Arguments arguments(op);
  Inference inferred = infer(arguments);
  DType common = inferred.commonDType.value_or(inferred.dtype);
  StringRef name = arguments.schema().name.split('.').second;
  bool orders = common == DType::U64 &&
                llvm::is_contained({"lt", "le", "gt", "ge", "maximum", "minimum"}, name);
  if (common == DType::U64 &&
      llvm::is_contained({"div", "fmod", "abs", "bitwise_right_shift"}, name))
    unsupported("this op on u64");

  SmallVector<Expr> operands;
  for (const Expr &operand : arguments.operands()) {
    Expr value =
        llvm::is_contained(inferred.promoted, operand.name()) ? convert(operand, common) : operand;
    if (isWideUnsigned(common) && value.dtype() != DType::Bool)
      value = orders ? flipped(value) : zeroExtend(value);
    operands.push_back(value);
  }
  Expr result = rebuild(op, operands);
  return orders && result.dtype() != DType::Bool ? flipped(result) : result;
}

static Expr storedResultOf(Operation *op, DType dtype) {
  Arguments arguments(op);
  Expr first = arguments.operands().front();
  if (isa<ToCopyOp, ItemOp>(op))
    return convert(first, dtype);
  if (isElementary(op))
    return lowerElementary(op);
  if (isa<CumsumOp, CumprodOp>(op))
    return (isa<CumsumOp>(op) ? cumsum : cumprod)(
        convert(first, dtype), arguments.attribute<int64_t>("dim"), storedDType(dtype));

  auto combiner = arguments.attribute<std::string>("combiner", "add");
  bool orders = combiner == "max" || combiner == "min" || routineOf(op) == "sort";
  SmallVector<Expr> operands;
  for (const Expr &operand : arguments.operands()) {
    if (!operand || !isWideUnsigned(operand.dtype()))
      operands.push_back(operand);
    else if (operand.name() == "indices")
      operands.push_back(zeroExtend(bitsOf(operand)));
    else
      operands.push_back(orders ? flipped(bitsOf(operand)) : bitsOf(operand));
  }
  Expr result = rebuild(op, operands);
  return orders && isWideUnsigned(dtype) ? flipped(result) : result;
}

Expr lowerUnsigned(Operation *op) {
  Meta result = Meta::of(op->getResult(0).getType());
  Expr stored = conformTo(storedResultOf(op, result.dtype), storedMeta(result));
  return isWideUnsigned(result.dtype) ? toCopy(stored, result.dtype) : stored;
}

} // namespace atenc::aten
