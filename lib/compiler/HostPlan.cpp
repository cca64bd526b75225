#include "lib/compiler/HostPlan.h"

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Functions.h"
#include "dialects/dist/Dist.h"
#include "dialects/kernel/analysis/Buffers.h"
#include "lib/compiler/Constants.h"
#include "lib/compiler/Sharding.h"

#include "llvm/ADT/TypeSwitch.h"

#include <charconv>

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::compiler {
namespace {

runtime::Origin stepOrigin(Location location) {
  aten::Origin origin = aten::originOf(location);
  return {origin.op, origin.source};
}

runtime::Origin stepOrigin(Operation *op) { return stepOrigin(op->getLoc()); }

bool isOnDevice(Value value) { return kernel::deviceOf(value) != aten::hostDevice; }

SymInt bytesOfDense(Value value) { return Expr(value).numel() * bytesOf(Expr(value).dtype()); }

/// Turns the type of an input or an output into the one that callers see, which `dtype` names.
template <typename Stored>
void restoreDType(Stored &tensor, std::optional<DType> dtype) {
  tensor.dtype = dtype.value_or(tensor.dtype);
  if (!isComplex(tensor.dtype))
    return;
  tensor.shape.pop_back();
  if constexpr (requires { tensor.strides; }) {
    tensor.strides.pop_back();
    for (SymInt &stride : tensor.strides)
      stride = floorDiv(stride, 2);
  }
}

std::string shortestText(FloatAttr number) {
  std::array<char, 32> digits{};
  return {digits.begin(),
          std::to_chars(digits.begin(), digits.end(), number.getValueAsDouble()).ptr};
}

/// The compiled code of the host or of the device, with an index of its entry points.
class CodeTable {
public:
  explicit CodeTable(runtime::Code code) : code_(std::move(code)) {
    for (auto [position, name] : llvm::enumerate(code_.entries))
      positions_[name] = position;
  }

  size_t positionOf(StringRef entry) {
    auto [known, isNew] = positions_.try_emplace(entry, code_.entries.size());
    if (isNew)
      code_.entries.push_back(entry.str());
    return known->second;
  }

  runtime::Code take() { return std::move(code_); }

private:
  runtime::Code code_;
  llvm::StringMap<size_t> positions_;
};

class PlanBuilder {
public:
  /// `device` is null in a program for the CPU.
  PlanBuilder(func::FuncOp function, ConstantTable &constants, CodeTable &host, CodeTable *device)
      : function_(function), constants_(constants), host_(host), device_(device) {}

  runtime::EntryPoint build() && {
    for (BlockArgument argument : function_.getArguments())
      addInput(argument);
    entry_.steps = stepsOf(function_.getBody());
    entry_.arenaBytes = aten::decode<SymInt>(function_->getAttr(kernel::arenaBytesAttr));
    entry_.callSignature =
        aten::decode<std::optional<std::string>>(function_->getAttr(aten::attr::callSignature))
            .value_or("");
    if (Attribute widened = function_->getAttr(aten::attr::widenedSymbols))
      entry_.widenedSymbols = aten::decode<std::vector<std::string>>(widened);
    if (auto floats = function_->getAttrOfType<DictionaryAttr>(aten::attr::fixedFloats))
      for (NamedAttribute fixed : floats)
        entry_.fixedFloats.push_back(
            {fixed.getName().str(), shortestText(cast<FloatAttr>(fixed.getValue()))});
    entry_.mesh = meshOfProgram(function_);
    return std::move(entry_);
  }

private:
  using Steps = std::vector<runtime::Step>;
  using BufferIds = std::vector<runtime::BufferId>;

  Steps stepsOf(Region &region) {
    Steps outer = std::exchange(steps_, {});
    for (Operation &op : region.front()) {
      llvm::TypeSwitch<Operation *>(&op)
          .Case<aten::WeightOp, aten::AssertScalarOp, aten::PrimBindOp, aten::CondOp,
                aten::WhileLoopOp, aten::YieldOp, kernel::LaunchOp, kernel::OnFailureOp,
                kernel::LibraryCallOp, kernel::TransferOp, func::ReturnOp>(
              [&](auto known) { add(known); })
          .Case<dist::AllReduceOp, dist::AllGatherOp, dist::ReduceScatterOp, dist::AllToAllOp>(
              [&](Operation *collective) { addCollective(collective); })
          .Case<aten::NoneOp, aten::ContinueIfOp, kernel::YieldOp>([](auto) {})
          .Default([](Operation *other) {
            aten::unsupported(aten::originOf(other).op, " outside a kernel");
          });
      if (!isa<func::ReturnOp>(op))
        for (runtime::BufferId buffer : lastUsedBy_.lookup(&op))
          steps_.emplace_back(runtime::Release{buffer});
    }
    return std::exchange(steps_, std::move(outer));
  }

  BufferIds buffersOf(ValueRange values) {
    BufferIds buffers;
    for (Value value : values)
      buffers.push_back(buffers_.at(value));
    return buffers;
  }

  runtime::BufferId addBuffer(Value value, runtime::Buffer buffer) {
    entry_.buffers.push_back(std::move(buffer));
    return buffers_[value] = entry_.buffers.size() - 1;
  }

  void addInput(BlockArgument argument) {
    unsigned position = argument.getArgNumber();
    auto attribute = [&](StringRef name) { return function_.getArgAttr(position, name); };
    addBuffer(argument, runtime::InputBuffer{position});
    entry_.inputs.push_back(
        {.name = aten::decode<std::optional<std::string>>(attribute(aten::attr::name))
                     .value_or(concat("arg", position)),
         .dtype = Expr(argument).dtype(),
         .shape = Expr(argument).shape(),
         .strides = aten::argumentStrides(function_, position),
         .value = aten::decode<std::optional<SymInt>>(attribute(aten::attr::value)),
         .sizeHints = aten::decode<std::optional<aten::Dims>>(attribute(aten::attr::sizeHints))
                          .value_or(aten::Dims()),
         .mutated = kernel::isWritten(argument),
         .needsExactStrides = static_cast<bool>(attribute(aten::attr::exactStrides)),
         .storageOffset = aten::decode<std::optional<SymInt>>(attribute(aten::attr::storageOffset)),
         .onDevice = isOnDevice(argument) &&
                     !llvm::all_of(argument.getUsers(), llvm::IsaPred<func::ReturnOp>)});
    restoreDType(entry_.inputs.back(), aten::Codec<DType>::read(attribute(aten::attr::dtype)));
  }

  void add(aten::WeightOp weight) {
    addBuffer(weight, runtime::ConstantBuffer{constants_.positionOf(weight)});
  }

  void add(aten::AssertScalarOp assertion) {
    steps_.emplace_back(
        runtime::Guard{assertion.getSelf(), assertion.getAssertMsg(), stepOrigin(assertion)});
  }

  void add(aten::PrimBindOp bind) {
    steps_.emplace_back(runtime::Bind{bind.getSymbol(), buffers_.at(bind.getSelf()),
                                      bind->hasAttr(aten::attr::trims)});
  }

  void add(kernel::LaunchOp op) {
    runtime::Launch launch{
        .buffers = buffersOf(op.getBuffers()),
        .sizes = op.getSizes(),
        .sharedBytes = op.getSharedBytes(),
        .threadBytes = op.getThreadBytes(),
        .origin = stepOrigin(op),
        .onDevice = op.getDevice() != aten::hostDevice,
        .flops = op.getFlops(),
        .bytes = op.getBytes(),
        .codeBits = static_cast<int64_t>(op.getCodeBits().value_or(0)),
        .activations = dtypeNamed(op.getActivations().value_or("")).value_or(DType::F32),
        // With a device, an `Allocate` step for the next result would separate the two launches.
        .runsWithNext = !device_ && op->hasAttr(kernel::runsWithNextAttr)};
    for (OpResult result : op.getResults())
      launch.buffers.push_back(addResult(result));
    CodeTable &code = device_ && launch.onDevice ? *device_ : host_;
    for (auto phase : op.getPhases().getAsRange<kernel::PhaseAttr>())
      launch.phases.push_back(
          {code.positionOf(phase.getEntry()), phase.getTasks(), phase.getCycles()});
    for (auto check : op.getFailures().getAsRange<kernel::FailureAttr>())
      launch.checks.push_back({check.getMessage().str(), stepOrigin(Location(check.getOrigin()))});
    steps_.emplace_back(std::move(launch));
  }

  /// Every other library call has become a launch.
  void add(kernel::LibraryCallOp call) {
    auto function = cast<kernel::FunctionAttr>(call.getRoutine());
    runtime::FunctionCall step{.function = function.getCallee().str(), .origin = stepOrigin(call)};
    for (auto [position, operand] :
         llvm::enumerate(aten::parseSignature(function.getSignature()))) {
      bool isResult = position >= call.getNumOperands();
      Value value =
          isResult ? call.getResult(position - call.getNumOperands()) : call.getOperand(position);
      runtime::FunctionCall::Operand stored{operand.name, operand.dtype, Expr(value).shape(),
                                            isResult ? addResult(cast<OpResult>(value))
                                                     : buffers_.at(value)};
      restoreDType(stored, operand.dtype);
      (isResult ? step.results : step.arguments).push_back(std::move(stored));
    }
    steps_.emplace_back(std::move(step));
  }

  void add(kernel::OnFailureOp undo) {
    runtime::Undo step{stepsOf(undo.getRegion())};
    steps_.emplace_back(std::move(step));
  }

  void add(kernel::TransferOp transfer) {
    runtime::Transfer step{.toDevice = transfer.getTo() != aten::hostDevice,
                           .origin = stepOrigin(transfer)};
    for (auto [source, copy] : llvm::zip_equal(transfer.getSources(), transfer.getCopies()))
      step.parts.push_back({buffers_.at(source), addAllocated(copy), bytesOfDense(copy)});
    steps_.emplace_back(std::move(step));
  }

  void addCollective(Operation *collective) {
    runtime::Collective step = collectiveStep(collective);
    step.from = buffers_.at(collective->getOperand(0));
    step.to = addResult(collective->getResult(0));
    step.origin = stepOrigin(collective);
    steps_.emplace_back(std::move(step));
  }

  void add(aten::CondOp cond) {
    for (OpResult result : cond.getResults())
      addAllocated(result);
    runtime::Branch branch{cond.getCondition(), stepsOf(cond.getThenRegion()),
                           stepsOf(cond.getElseRegion())};
    steps_.emplace_back(std::move(branch));
  }

  /// Each loop-carried value uses a single buffer in the test, in the body and after the loop.
  void add(aten::WhileLoopOp loop) {
    for (auto [result, tested, carried] : llvm::zip(
             loop.getResults(), loop.getTest().getArguments(), loop.getBody().getArguments())) {
      runtime::BufferId buffer = addAllocated(result);
      buffers_.insert({tested, buffer});
      buffers_.insert({carried, buffer});
    }
    steps_.emplace_back(
        runtime::Forward{buffersOf(loop.getInitial()), buffersOf(loop.getResults())});
    SymInt condition = cast<aten::ContinueIfOp>(loop.getTest().front().back()).getCondition();
    runtime::Loop step{stepsOf(loop.getTest()), condition, stepsOf(loop.getBody())};
    steps_.emplace_back(std::move(step));
  }

  void add(aten::YieldOp yield) {
    Operation *parent = yield->getParentOp();
    steps_.emplace_back(
        runtime::Forward{buffersOf(yield.getValues()), buffersOf(parent->getResults())});
    if (auto cond = dyn_cast<aten::CondOp>(parent))
      for (const auto &[symbol, value] : cond.definitionsBy(*yield->getParentRegion()))
        steps_.emplace_back(runtime::Define{symbol, value});
  }

  runtime::BufferId addAllocated(Value value) {
    return lastUsedBy_[kernel::lastUseOf(value)].emplace_back(
        addBuffer(value, runtime::AllocatedBuffer()));
  }

  /// Assigns a buffer to the result of a launch or a collective: in the arena, or else allocated.
  runtime::BufferId addResult(OpResult result) {
    if (std::optional<SymInt> offset = kernel::arenaOffsetOf(result);
        offset && (!device_ || isOnDevice(result)))
      return addBuffer(result, runtime::ArenaBuffer{*offset});
    runtime::BufferId buffer = addAllocated(result);
    steps_.emplace_back(runtime::Allocate{buffer, bytesOfDense(result), isOnDevice(result)});
    return buffer;
  }

  void add(func::ReturnOp results) {
    for (auto [position, result] : llvm::enumerate(results.getOperands())) {
      entry_.outputs.push_back({Expr(result).dtype(), Expr(result).shape(),
                                aten::resultStrides(function_, position), buffers_.at(result),
                                Expr(result).isNumber(), isOnDevice(result)});
      restoreDType(entry_.outputs.back(),
                   aten::Codec<DType>::read(function_.getResultAttr(position, aten::attr::dtype)));
    }
  }

  func::FuncOp function_;
  ConstantTable &constants_;
  CodeTable &host_, *device_;
  runtime::EntryPoint entry_;
  /// The steps of the region being planned.
  Steps steps_;
  DenseMap<Value, runtime::BufferId> buffers_;
  /// For each op, the allocated buffers whose last use it is.
  DenseMap<Operation *, BufferIds> lastUsedBy_;
};

} // namespace

runtime::Program buildProgram(ModuleOp module, const aten::Weights &weights,
                              const Pipeline &pipeline) {
  CodeTable host((pipeline.host() ? *pipeline.host() : pipeline.target()).translate(module));
  std::optional<CodeTable> device;
  if (pipeline.host())
    device.emplace(pipeline.target().translate(module));
  runtime::Program program;
  ConstantTable constants(program, weights);
  for (auto function : module.getOps<func::FuncOp>())
    program.entries.push_back(
        PlanBuilder(function, constants, host, device ? &*device : nullptr).build());
  program.code = host.take();
  if (device)
    program.deviceCode = device->take();
  return program;
}

} // namespace atenc::compiler
