#include "passes/decompose/NmsCount.h"

#include "dialects/aten/Expr.h"
#include "dialects/aten/Warnings.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/ops/Vision.h"

using namespace mlir;

namespace atenc::aten {

void explainNmsCount(Operation *op) {
  auto nms = dyn_cast<NmsOp>(op);
  if (!nms)
    return;
  SymInt keepsTwo = ge(Expr(nms.getResult()).size(0), 2);
  for (auto assertion : op->getBlock()->getOps<AssertScalarOp>()) {
    if (assertion.getSelf() != keepsTwo)
      continue;
    std::string message = "nms must keep at least 2 boxes, as tracing assumed; to allow fewer, "
                          "register a fake torchvision::nms that uses new_dynamic_size(), and "
                          "trace again";
    assertion.setAssertMsgAttr(StringAttr::get(op->getContext(), message));
    emitWarning(op->getParentOfType<func::FuncOp>().getLoc(), afterSource(op, message));
  }
}

} // namespace atenc::aten
