#pragma once

#include "dialects/cuda/Cuda.h"
#include "runtime/devices/cuda/Image.h"

/// What the runtime needs to know of each phase waits in the IR, on its kernel's `gpu.module`,
/// until that is translated.
namespace atenc::cuda {

EntryAttr toAttribute(mlir::MLIRContext *context, llvm::StringRef symbol,
                      const runtime::cuda::Entry &entry);
runtime::cuda::Entry toRecord(EntryAttr entry);

void setEntries(mlir::Operation *module, llvm::ArrayRef<mlir::Attribute> entries);
llvm::SmallVector<EntryAttr> entriesOf(mlir::Operation *module);

} // namespace atenc::cuda
