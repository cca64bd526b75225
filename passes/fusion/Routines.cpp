#include "passes/fusion/Routines.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Fourier.h"
#include "dialects/aten/ops/Functions.h"
#include "dialects/aten/ops/Solvers.h"
#include "dialects/aten/ops/Sorting.h"
#include "dialects/aten/ops/Vision.h"
#include "dialects/kernel/Kernel.h"

using namespace mlir;

namespace atenc::fusion {

bool isDenseRoutine(Operation *op) {
  return isa<aten::PrimSortOp, aten::PrimFftOp, aten::PrimLinalgOp, aten::PrimSuppressOp,
             aten::PrimCallOp>(op);
}

static Attribute routineAttrOf(Operation *op) {
  MLIRContext *context = op->getContext();
  if (auto sort = dyn_cast<aten::PrimSortOp>(op))
    return kernel::SortAttr::get(context, nameOf(aten::Expr(sort.getSelf()).dtype()),
                                 sort.getCount(), sort.getDescending(), sort.getOnlyLast());
  if (auto fft = dyn_cast<aten::PrimFftOp>(op))
    return kernel::FftAttr::get(context, fft.getDim(), fft.getLength(), fft.getKind(),
                                fft.getInverse(), fft.getNormalization());
  if (auto linalg = dyn_cast<aten::PrimLinalgOp>(op))
    return kernel::LinalgAttr::get(context, linalg.getRoutine(), linalg.getIsComplex(),
                                   linalg.getOption());
  if (auto suppress = dyn_cast<aten::PrimSuppressOp>(op))
    return kernel::SuppressAttr::get(context,
                                     Builder(context).getF64FloatAttr(suppress.getThreshold()));
  auto call = cast<aten::PrimCallOp>(op);
  return kernel::FunctionAttr::get(context, call.getCallee(), call.getSignature());
}

void lowerDenseRoutine(Operation *op) {
  OpBuilder builder(op);
  op->replaceAllUsesWith(kernel::LibraryCallOp::create(builder, aten::locationOfParts(op),
                                                       op->getResultTypes(), routineAttrOf(op),
                                                       op->getOperands()));
  op->erase();
}

} // namespace atenc::fusion
