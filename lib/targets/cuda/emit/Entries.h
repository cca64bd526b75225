#pragma once

#include "dialects/cuda/Cuda.h"
#include "runtime/devices/cuda/Image.h"

/// The runtime's metadata for each phase is kept as attributes of the kernel's `gpu.module` until
/// translation.
namespace atenc::cuda {

EntryAttr toAttribute(mlir::MLIRContext *context, llvm::StringRef symbol,
                      const runtime::cuda::Entry &entry);
runtime::cuda::Entry toRecord(EntryAttr entry);

void setEntries(mlir::Operation *module, llvm::ArrayRef<mlir::Attribute> entries);
llvm::SmallVector<EntryAttr> entriesOf(mlir::Operation *module);

} // namespace atenc::cuda
