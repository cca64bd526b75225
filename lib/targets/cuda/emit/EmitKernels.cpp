#include "dialects/aten/Expr.h"
#include "lib/targets/cuda/Passes.h"
#include "lib/targets/cuda/attention/Routine.h"
#include "lib/targets/cuda/emit/Entries.h"
#include "lib/targets/cuda/emit/Schedules.h"
#include "lib/targets/cuda/emit/Sort.h"

namespace atenc::cuda {
#define GEN_PASS_DEF_EMITKERNELS
#include "lib/targets/cuda/Passes.h.inc"
} // namespace atenc::cuda

using namespace mlir;

namespace atenc::cuda {
namespace {

void followSchedule(KernelModule &kernel) {
  kernel::CallOp call = kernel.call();
  auto schedule = kernel::decisionOn<ScheduleAttr>(call);
  if (!schedule)
    aten::refuse("a kernel has no schedule, so --cuda-choose-schedules must run first");
  // A result with no elements has no body.
  if (call.getBody()->empty())
    return;
  Body body(call);
  switch (schedule.getValue()) {
  case Schedule::Pointwise:
    return schedulePointwise(kernel, body);
  case Schedule::Sweeps:
    return scheduleSweeps(kernel, body);
  case Schedule::Scatter:
    return scheduleScatter(kernel, body);
  case Schedule::Matmul:
    return scheduleMatmul(kernel, body);
  }
}

/// Adds a `gpu.module` for `call` to the GPU's code, unless there is nothing to run.
codegen::Launch emit(ModuleOp root, kernel::CallOp call, const std::string &name,
                     function_ref<void(KernelModule &)> addPhases) {
  OpBuilder builder(root.getContext());
  OwningOpRef<gpu::GPUModuleOp> module =
      gpu::GPUModuleOp::create(builder, builder.getUnknownLoc(), name);
  KernelModule kernel(call, *module, name, Gpu::of(root));
  if (kernel::volumeOf(call.getDomain()) != 0)
    addPhases(kernel);
  SmallVector<Attribute> entries;
  for (auto [position, entry] : llvm::enumerate(kernel.entries()))
    entries.push_back(toAttribute(root.getContext(), kernel.nameOf(position), entry));
  if (!entries.empty()) {
    setEntries(*module, entries);
    codegen::codeModuleOf(root, deviceName).push_back(module.release());
  }
  return kernel.launch();
}

/// A detached call with a routine's buffers, which stands for it in a `KernelModule`. Its body only
/// uses `sizes`, so that the launch passes those too.
OwningOpRef<kernel::CallOp> signatureOf(kernel::LibraryCallOp call, const kernel::Loops &domain,
                                        ArrayRef<Shape> sizes = {}) {
  MLIRContext *context = call.getContext();
  ImplicitLocOpBuilder builder(call.getLoc(), context);
  auto signature =
      kernel::CallOp::create(builder, call.getType(0), call.getOperands(), Value(), domain,
                             /*ordered=*/false, /*offset=*/nullptr, /*device=*/nullptr);
  Block *body = builder.createBlock(&signature.getRegion());
  for (ValueRange tensors : {ValueRange(call.getOperands()), ValueRange(call.getResults())})
    for (aten::Expr tensor : tensors)
      body->addArgument(kernel::BufferType::get(context,
                                                kernel::elementTypeOf(tensor.dtype(), context),
                                                tensor.numel()),
                        builder.getLoc());
  for (const Shape &list : sizes)
    for (const SymInt &size : list)
      kernel::IndexOp::create(builder, size, builder.getStrArrayAttr({}), ValueRange());
  return signature;
}

codegen::Launch emitRoutine(ModuleOp root, kernel::LibraryCallOp call, const std::string &name) {
  if (auto attention = dyn_cast<kernel::AttentionAttr>(call.getRoutine()))
    return emit(root, *signatureOf(call, {}, {attention.getExtents(), attention.getLayouts()}),
                name, [&](KernelModule &kernel) { scheduleAttention(kernel, call); });
  auto sort = dyn_cast<kernel::SortAttr>(call.getRoutine());
  if (!sort)
    codegen::refuseRoutine(call);
  aten::Expr self(call.getOperand(0));
  SymInt rows = numel(Shape(self.shape().begin(), self.shape().end() - 1));
  return emit(root, *signatureOf(call, {{"i0", rows}, {"i1", self.size(-1)}}), name,
              [&](KernelModule &kernel) { scheduleSort(kernel, sort, self.dtype()); });
}

struct EmitKernelsPass : aten::ThrowingPass<impl::EmitKernelsBase<EmitKernelsPass>> {
  void runOrThrow() override {
    ModuleOp root = getOperation();
    auto forCall = [&](kernel::CallOp call, const std::string &name) {
      return emit(root, call, name, followSchedule);
    };
    auto forRoutine = [&](kernel::LibraryCallOp call, const std::string &name) {
      return emitRoutine(root, call, name);
    };
    codegen::lowerToLaunches(root, deviceName, {forCall, forRoutine});
  }
};

} // namespace
} // namespace atenc::cuda
