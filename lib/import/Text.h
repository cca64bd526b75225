#pragma once

#include "lib/import/graph/Weights.h"
#include "runtime/base/InputFile.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

/// Models as `aten` dialect text. Functions throw `Error`.
namespace atenc::importer {

/// A verified module of one function of `aten` ops. `path` names the text in errors.
mlir::OwningOpRef<mlir::ModuleOp> parseText(const runtime::InputFile &text,
                                            const std::filesystem::path &path,
                                            mlir::MLIRContext *context);

/// The data that the file at `path`, if there is one, has for the module's `aten.weight` ops.
Weights readWeights(mlir::ModuleOp module, const std::filesystem::path &path);

/// Writes the file that `readWeights` reads. It overwrites only a file that it wrote itself: the
/// name is derived from the text file's, and could well be a checkpoint's.
void writeWeights(const Weights &weights, const std::filesystem::path &path);

/// The function of a module that has been imported or parsed.
inline mlir::func::FuncOp functionOf(mlir::ModuleOp module) {
  return *module.getOps<mlir::func::FuncOp>().begin();
}

} // namespace atenc::importer
