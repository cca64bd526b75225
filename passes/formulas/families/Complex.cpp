#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Complex.formulas.inc"

namespace atenc::aten {

static Expr decomposeFromPolar(Expr abs, Expr angle) {
  return makeComplex(widen(abs) * cos(widen(angle)), widen(abs) * sin(widen(angle)));
}

static Expr decomposeRealPart(Expr self) {
  return isComplex(self.dtype()) ? select(viewAsReal(self), -1, 0) : self;
}
static Expr decomposeImagPart(Expr self) { return select(viewAsReal(self), -1, 1); }

static Expr decomposeConjugate(Expr self) {
  return isComplex(self.dtype()) ? makeComplex(realPart(self), -imagPart(self)) : self;
}

static Expr decomposeIsReal(Expr self) {
  return isComplex(self.dtype()) ? eq(imagPart(self), 0) : true;
}
static Expr decomposeToComplexHalf(Expr self) { return to(self, DType::Complex32); }

static Expr decomposeConjugateView(Expr self) { return conjugate(self); }
static Expr decomposeNegatedView(Expr self) { return -self; }
static Expr decomposeAdjoint(Expr self) { return conjugateView(matrixTranspose(self)); }

/// Copies `self` if an odd number of the views that lead to it are `toggle`, which flips a bit of
/// eager's tensor. By the time that matters, --aten-functionalize has expanded those views.
static Expr resolve(Expr self, llvm::StringRef toggle) {
  bool isSet = false;
  for (mlir::Operation *op = self.value().getDefiningOp();
       op && schemaOf(op) && schemaOf(op)->isView && !schemaOf(op)->mayCopy;
       op = op->getOperand(0).getDefiningOp())
    isSet ^= schemaOf(op)->name == toggle;
  return isSet ? clone(self) : self;
}

static Expr decomposeResolveConjugate(Expr self) {
  return isComplex(self.dtype()) ? resolve(self, "aten._conj") : self;
}
static Expr decomposeResolveNegated(Expr self) { return resolve(self, "aten._neg_view"); }

} // namespace atenc::aten
