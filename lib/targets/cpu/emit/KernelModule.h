#pragma once

#include "lib/codegen/Code.h"
#include "lib/codegen/Launches.h"
#include "lib/targets/cpu/arch/Processor.h"

namespace atenc::cpu {

using codegen::Bindings;
using codegen::Code;
using codegen::Values;

/// What the code of a phase can use. runtime/devices/cpu/KernelAbi.h has the signature.
struct TaskFrame {
  Code &code;
  const Processor &processor;
  kernel::CallOp call;
  Values buffers;
  Bindings sizes;
  mlir::Value sharedScratch, threadScratch, failure;
  /// A zeroed buffer big enough for any vector. Loads read it in place of an invalid address.
  mlir::Value decoy;
  /// Room for one element. Stores write it in place of an address that they must not touch.
  mlir::Value sink;
  /// Whether tasks visit the points of the kernel's loops in order, so that prefetching pays.
  bool walksInOrder = false;
  /// Whether each vector starts at a multiple of its width.
  bool alignsVectors = false;

  mlir::Value pointerTo(mlir::Value buffer) const {
    return buffers[llvm::cast<mlir::BlockArgument>(buffer).getArgNumber()];
  }
  std::int64_t lanes() const { return processor.lanes(); }
};

/// The [begin, end) of chunk `part` when `loop` is cut into chunks of `size`. Trailing chunks may
/// be empty.
std::pair<mlir::Value, mlir::Value> partOf(TaskFrame &frame, const kernel::Loop &loop,
                                           mlir::Value part, const SymInt &size);

/// The functions of one kernel, and how to launch them.
class KernelModule {
public:
  /// Adds the functions to `module`. Their names start with `name`.
  KernelModule(kernel::CallOp call, const Processor &processor, mlir::ModuleOp module,
               std::string name);

  kernel::CallOp call() const { return call_; }
  const Processor &processor() const { return processor_; }
  codegen::Launch &launch() { return launch_; }

  /// Adds a phase with one task for each point of `grid`. `emitTask` gets the point.
  void addPhase(const Shape &grid, const SymInt &cycles,
                llvm::function_ref<void(TaskFrame &, llvm::ArrayRef<mlir::Value>)> emitTask);
  /// As `addPhase`, but runs up to `most` tasks together, consecutive along the grid's last
  /// dimension. `emitGroup` gets the first task's point and the number of tasks.
  void addGroupedPhase(
      const Shape &grid, const SymInt &cycles, std::int64_t most,
      llvm::function_ref<void(TaskFrame &, llvm::ArrayRef<mlir::Value>, mlir::Value)> emitGroup);

private:
  /// `emitRange` gets the grid's extents and the range [begin, end) of tasks to run.
  void addFunction(
      const Shape &grid, const SymInt &cycles,
      llvm::function_ref<void(TaskFrame &, const Values &, mlir::Value, mlir::Value)> emitRange);

  kernel::CallOp call_;
  const Processor &processor_;
  std::string name_;
  mlir::ModuleOp module_;
  codegen::Launch launch_;
};

/// These add the phases of a plain kernel, of an ordered one and of a contraction.
void emitLoops(KernelModule &kernel);
void emitScatter(KernelModule &kernel);
void emitMatmul(KernelModule &kernel);

} // namespace atenc::cpu
