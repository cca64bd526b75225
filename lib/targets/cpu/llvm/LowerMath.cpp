#include "lib/targets/cpu/arch/LibraryMath.h"
#include "lib/targets/cpu/llvm/InlineMath.h"
#include "lib/targets/cpu/llvm/Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

using namespace mlir;

namespace atenc::cpu {

/// The name in C of the function that computes `op` on doubles, or nothing.
static StringRef libraryFunction(Operation *op) {
  using namespace math;
  if (isa<PowFOp>(op))
    return "pow";
  if (isa<arith::RemFOp>(op))
    return "fmod";
  if (isa<AcosOp, AcoshOp, AsinOp, AsinhOp, AtanOp, Atan2Op, AtanhOp, CbrtOp, CosOp, CoshOp, ErfOp,
          ErfcOp, ExpOp, Exp2Op, ExpM1Op, LogOp, Log10Op, Log1pOp, Log2Op, SinOp, SinhOp, TanOp,
          TanhOp>(op))
    return op->getName().stripDialect();
  return {};
}

static std::optional<Lanes> expandInline(Operation *op, Lanes x, InlineMath formulas) {
  return TypeSwitch<Operation *, std::optional<Lanes>>(op)
      .Case([&](math::ExpOp) { return formulas.exp(x); })
      .Case([&](math::LogOp) { return formulas.log(x); })
      .Case([&](math::TanhOp) { return formulas.tanh(x); })
      .Case([&](math::ErfOp) { return formulas.erf(x); })
      .Default(std::nullopt);
}

/// Repeated squaring. A negative exponent truncates to 0 unless the base is 1 or -1.
static Lanes integerPower(Lanes base, Lanes exponent) {
  ImplicitLocOpBuilder &builder = base.builder();
  auto count = [&](int value) { return arith::ConstantIntOp::create(builder, value, 32); };
  Value first = count(0);
  Value end = count(static_cast<int>(base.element().getIntOrFloatBitWidth()));
  Value step = count(1);
  auto loop = scf::ForOp::create(builder, first, end, step,
                                 ValueRange{base.splat(1).value(), exponent.value()});
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    Lanes power(builder, loop.getRegionIterArg(0));
    Lanes bits(builder, loop.getRegionIterArg(1));
    Lanes square = power * power;
    Lanes next = select(bits < 0, square * base, square);
    scf::YieldOp::create(builder, ValueRange{next.value(), (bits << 1).value()});
  }
  Lanes power(builder, loop.getResult(0));
  Lanes reciprocal = select((base == 1) | (base == -1), power, base.splat(0));
  return select(exponent < 0, reciprocal, power);
}

/// For f32. In f64, a quotient below 2 ** 28 has the right integer part, and an exact product.
static Lanes remainder(Lanes x, Lanes y, const Processor &processor) {
  ImplicitLocOpBuilder &builder = x.builder();
  Lanes wideX = x.cast<arith::ExtFOp>(builder.getF64Type()),
        wideY = y.cast<arith::ExtFOp>(builder.getF64Type());
  Lanes quotient = wideX / wideY;
  Value isExact =
      ((abs(quotient) < 0x1p28) & (abs(y) < std::numeric_limits<double>::infinity())).value();
  if (isa<VectorType>(isExact.getType()))
    isExact = vector::ReductionOp::create(builder, vector::CombiningKind::AND, isExact);
  auto branch = scf::IfOp::create(builder, x.type(), isExact, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  Lanes whole = quotient.cast<arith::FPToSIOp>(builder.getI32Type())
                    .cast<arith::SIToFPOp>(builder.getF64Type());
  scf::YieldOp::create(builder, (wideX - whole * wideY)
                                    .cast<arith::TruncFOp>(x.element())
                                    .apply<math::CopySignOp>(x)
                                    .value());
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, callLibrary("fmod", {x, y}, processor).value());
  return {builder, branch.getResult(0)};
}

static Lanes isNormal(Lanes x) {
  double smallest =
      x.element().isF32() ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  return abs(x).compare(arith::CmpFPredicate::OGE, x.splat(smallest)) & x.apply<math::IsFiniteOp>();
}

/// Expands the composite math ops that MLIR's own conversions do not handle.
static std::optional<Lanes> expandComposite(Operation *op, ArrayRef<Lanes> operands,
                                            const Processor &processor) {
  Lanes x = operands[0];
  return TypeSwitch<Operation *, std::optional<Lanes>>(op)
      .Case([&](math::IsInfOp) { return abs(x) == std::numeric_limits<double>::infinity(); })
      .Case([&](math::IsNormalOp) { return isNormal(x); })
      .Case([&](math::ClampFOp) {
        return x.apply<arith::MinimumFOp>(operands[2]).apply<arith::MaximumFOp>(operands[1]);
      })
      .Case([&](math::IPowIOp) { return integerPower(x, operands[1]); })
      .Case([&](math::FPowIOp) {
        return callLibrary("pow", {x, operands[1].cast<arith::SIToFPOp>(x.element())}, processor);
      })
      .Case([&](math::SincosOp both) {
        both.getCos().replaceAllUsesWith(callLibrary("cos", x, processor).value());
        return callLibrary("sin", x, processor);
      })
      .Default(std::nullopt);
}

void lowerMath(ModuleOp module, const Processor &processor) {
  replaceOps(module, [&](ImplicitLocOpBuilder &builder, Operation *op) -> std::optional<Lanes> {
    if (!isa_and_present<math::MathDialect>(op->getDialect()) && !isa<arith::RemFOp>(op))
      return std::nullopt;
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value value) { return Lanes(builder, value); });
    if (isa<arith::RemFOp>(op) && operands[0].element().isF32())
      return remainder(operands[0], operands[1], processor);
    if (operands[0].element().isF32())
      if (std::optional<Lanes> result = expandInline(op, operands[0], InlineMath(processor.hasFma)))
        return result;
    if (StringRef function = libraryFunction(op); !function.empty())
      return callLibrary(function, operands, processor);
    return expandComposite(op, operands, processor);
  });
}

} // namespace atenc::cpu
