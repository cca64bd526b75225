#pragma once

#include "mlir/IR/OpImplementation.h"

/// `custom<Expression>`, for the dialects that build on this one.
namespace atenc::kernel {

mlir::ParseResult parseExpression(mlir::AsmParser &parser, mlir::Attribute &attribute);
void printExpression(mlir::AsmPrinter &printer, mlir::Operation *op, mlir::Attribute attribute);

} // namespace atenc::kernel
