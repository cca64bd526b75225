#pragma once

#include "lib/import/Weights.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

/// Models as `aten` dialect text. Functions throw `Error`.
namespace atenc::importer {

/// A verified module of one function of `aten` ops. `path` names the text in errors.
mlir::OwningOpRef<mlir::ModuleOp> parseText(llvm::StringRef text, const std::filesystem::path &path,
                                            mlir::MLIRContext *context);

/// Where the weights of the text at `path` are.
std::filesystem::path weightsPathOf(std::filesystem::path path);

/// The data that the file at `path`, if there is one, has for the module's `aten.weight` ops.
Weights readWeights(mlir::ModuleOp module, const std::filesystem::path &path);

/// The function of a module that has been imported or parsed.
inline mlir::func::FuncOp functionOf(mlir::ModuleOp module) {
  return *module.getOps<mlir::func::FuncOp>().begin();
}

} // namespace atenc::importer
