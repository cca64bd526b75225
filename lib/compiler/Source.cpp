#include "lib/compiler/Source.h"

#include "dialects/aten/AtenDialect.h"
#include "lib/codegen/Checkpoint.h"

namespace atenc::compiler {

Source::Source() {
  codegen::checkpoint();
  context = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
  context->loadDialect<aten::AtenDialect, mlir::func::FuncDialect>();
  module = mlir::ModuleOp::create(mlir::UnknownLoc::get(context.get()));
}

Weights Source::takeWeights(Model &model) {
  Weights &weights = model.source_->weights;
  return model.source_.use_count() == 1 ? std::exchange(weights, {}) : weights;
}

} // namespace atenc::compiler
