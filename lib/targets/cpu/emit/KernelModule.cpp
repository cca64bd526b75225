#include "lib/targets/cpu/emit/KernelModule.h"

#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::cpu {

std::pair<Value, Value> partOf(TaskFrame &frame, const kernel::Loop &loop, Value part,
                               const SymInt &size) {
  Code &code = frame.code;
  Value extent = code.evaluate(loop.extent, frame.sizes);
  Value length = code.evaluate(size, frame.sizes);
  Value begin = code.min(code.mul(part, length), extent);
  return {begin, code.min(code.add(begin, length), extent)};
}

KernelModule::KernelModule(kernel::CallOp call, const Processor &processor, ModuleOp module,
                           std::string name)
    : call_(call), processor_(processor), name_(std::move(name)), module_(module),
      launch_{.sizes = kernel::sizesUsedBy(call)} {}

void KernelModule::addPhase(const Shape &grid, const SymInt &cycles,
                            function_ref<void(TaskFrame &, ArrayRef<Value>)> emitTask) {
  addFunction(grid, cycles, [&](TaskFrame &frame, const Values &extents, Value begin, Value end) {
    frame.code.loop(begin, end, 1,
                    [&](Value task) { emitTask(frame, frame.code.digitsOf(task, extents)); });
  });
}

void KernelModule::addGroupedPhase(
    const Shape &grid, const SymInt &cycles, int64_t most,
    function_ref<void(TaskFrame &, ArrayRef<Value>, Value)> emitGroup) {
  addFunction(grid, cycles, [&](TaskFrame &frame, const Values &extents, Value begin, Value end) {
    Code &code = frame.code;
    auto whileLeft = [&](OpBuilder &, Location, ValueRange task) {
      scf::ConditionOp::create(code, code.test(Code::Test::slt, task[0], end), task);
    };
    auto runGroup = [&](OpBuilder &, Location, ValueRange task) {
      Values point = code.digitsOf(task[0], extents);
      Value left = code.min(code.sub(end, task[0]), code.sub(extents.back(), point.back()));
      Value count = code.min(left, code.i64(most));
      emitGroup(frame, point, count);
      scf::YieldOp::create(code, code.add(task[0], count));
    };
    scf::WhileOp::create(code, begin.getType(), begin, whileLeft, runGroup);
  });
}

void KernelModule::addFunction(
    const Shape &grid, const SymInt &cycles,
    function_ref<void(TaskFrame &, const Values &, Value, Value)> emitRange) {
  if (numel(grid) == 0)
    return;
  launch_.phases.push_back({concat(name_, "_phase", launch_.phases.size()), numel(grid), cycles});

  Code code(module_->getLoc(), module_->getContext());
  code.setInsertionPointToEnd(module_.getBody());
  Type pointer = code.pointerType();
  Type i64 = code.getI64Type();
  auto function = func::FuncOp::create(
      code, launch_.phases.back().entry,
      code.getFunctionType({pointer, pointer, i64, i64, pointer, pointer, pointer}, {}));
  code.setInsertionPointToStart(function.addEntryBlock());
  auto argument = [&](unsigned position) { return function.getArgument(position); };
  auto word = [&](Value table, size_t position, Type type) -> Value {
    return LLVM::LoadOp::create(code, type,
                                code.address(table, i64, code.i64(static_cast<int64_t>(position))));
  };

  TaskFrame frame{.code = code,
                  .processor = processor_,
                  .call = call_,
                  .sharedScratch = argument(4),
                  .threadScratch = argument(5),
                  .failure = argument(6)};
  for (size_t buffer = 0; buffer < call_.getBody()->getNumArguments(); ++buffer)
    frame.buffers.push_back(word(argument(0), buffer, pointer));
  for (auto [position, size] : llvm::enumerate(launch_.sizes))
    frame.sizes[size.atom()->name] = word(argument(1), position, i64);
  // Zeroed, because reading undefined memory would let LLVM drop what depends on it.
  Type widest = Code::widened(i64, 4 * frame.lanes());
  frame.decoy = LLVM::AllocaOp::create(code, pointer, widest, code.i64(1), /*alignment=*/8);
  code.store(codegen::integerConstant(code, widest, 0), frame.decoy);
  frame.sink = LLVM::AllocaOp::create(code, pointer, i64, code.i64(1), /*alignment=*/8);

  Values extents = llvm::map_to_vector(
      grid, [&](const SymInt &extent) { return code.evaluate(extent, frame.sizes); });
  emitRange(frame, extents, argument(2), argument(3));
  func::ReturnOp::create(code);
}

} // namespace atenc::cpu
