#include "lib/compiler/Source.h"

#include "dialects/aten/AtenDialect.h"

namespace atenc::compiler {

Source::Source()
    : context(std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED)) {
  context->loadDialect<aten::AtenDialect, mlir::func::FuncDialect>();
  module = mlir::ModuleOp::create(mlir::UnknownLoc::get(context.get()));
}

} // namespace atenc::compiler
