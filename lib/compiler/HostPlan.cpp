#include "lib/compiler/HostPlan.h"

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/ops/Sorting.h"
#include "dialects/dist/Dist.h"
#include "dialects/kernel/analysis/Buffers.h"
#include "dialects/kernel/analysis/KernelCost.h"
#include "lib/compiler/Sharding.h"
#include "lib/targets/cpu/emit/AttentionLaunch.h"
#include "lib/targets/cpu/transforms/Siblings.h"
#include "runtime/program/Library.h"

#include "llvm/ADT/TypeSwitch.h"

#include <charconv>

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::compiler {
namespace {

runtime::Origin stepOrigin(Operation *op) {
  aten::Origin origin = aten::originOf(op->getLoc());
  return {origin.op, origin.source};
}

bool isOnDevice(Value value) { return kernel::deviceOf(value) != aten::hostDevice; }

SymInt bytesOfDense(Value value) { return Expr(value).numel() * bytesOf(Expr(value).dtype()); }

std::string shortestText(FloatAttr number) {
  std::array<char, 32> digits{};
  return {digits.begin(),
          std::to_chars(digits.begin(), digits.end(), number.getValueAsDouble()).ptr};
}

/// The kernels of the host, or those of the device.
struct Side {
  Side(func::FuncOp function, const Target &target) : distinct(function, target) {
    function.walk([&](kernel::GroupOp group) {
      if (group.getDevice() == target.device())
        groups.push_back(group);
    });
    compiled = groups.empty() ? target.compile(distinct.kernels) : target.compileGroups(groups);
  }

  std::vector<kernel::GroupOp> groups;
  DistinctKernels distinct;
  CompiledKernels compiled;
};

class PlanBuilder {
public:
  PlanBuilder(func::FuncOp function, const Weights &weights, const Target &host,
              const Target &target)
      : function_(function), weights_(weights), host_(function, host) {
    if (target.device() != host.device())
      device_.emplace(function, target);
  }

  runtime::Program build() && {
    for (BlockArgument argument : function_.getArguments())
      addInput(argument);
    program_.steps = stepsOf(function_.getBody());
    program_.arenaBytes = aten::decode<SymInt>(function_->getAttr(kernel::arenaBytesAttr));
    program_.code = std::move(host_.compiled.code);
    if (device_)
      program_.deviceCode = std::move(device_->compiled.code);
    program_.callSignature =
        aten::decode<std::optional<std::string>>(function_->getAttr(aten::attr::callSignature))
            .value_or("");
    if (Attribute widened = function_->getAttr(aten::attr::widenedSymbols))
      program_.widenedSymbols = aten::decode<std::vector<std::string>>(widened);
    if (auto floats = function_->getAttrOfType<DictionaryAttr>(aten::attr::fixedFloats))
      for (NamedAttribute fixed : floats)
        program_.fixedFloats.push_back(
            {fixed.getName().str(), shortestText(cast<FloatAttr>(fixed.getValue()))});
    program_.mesh = meshOfProgram(function_);
    return std::move(program_);
  }

private:
  using Steps = std::vector<runtime::Step>;
  using BufferIds = std::vector<runtime::BufferId>;

  Steps stepsOf(Region &region) {
    Steps outer = std::exchange(steps_, {});
    for (Operation &op : region.front()) {
      llvm::TypeSwitch<Operation *>(&op)
          .Case<aten::WeightOp, aten::AssertScalarOp, aten::PrimBindOp, aten::PrimSortOp,
                aten::CondOp, aten::WhileLoopOp, aten::YieldOp, kernel::CallOp, kernel::GroupOp,
                kernel::TransferOp, kernel::AttentionOp, func::ReturnOp>(
              [&](auto known) { add(known); })
          .Case<dist::AllReduceOp, dist::AllGatherOp, dist::ReduceScatterOp, dist::AllToAllOp>(
              [&](Operation *collective) { addCollective(collective); })
          .Case<aten::NoneOp, aten::ContinueIfOp>([](auto) {})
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
    program_.buffers.push_back(std::move(buffer));
    return buffers_[value] = program_.buffers.size() - 1;
  }

  void addInput(BlockArgument argument) {
    unsigned position = argument.getArgNumber();
    auto attribute = [&](StringRef name) { return function_.getArgAttr(position, name); };
    addBuffer(argument, runtime::InputBuffer{position});
    program_.inputs.push_back(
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
  }

  void add(aten::WeightOp weight) {
    auto found = weights_.find(weight.getKey());
    if (found == weights_.end())
      fail(StatusCode::InvalidModel, "the weight '", weight.getKey(),
           "' has no data, as when a model is exported with fake tensors");
    const Tensor &tensor = found->second;
    Shape strides(tensor.strides().begin(), tensor.strides().end());
    int64_t bytes = spanOf(weight.getSize(), strides).offset() * bytesOf(tensor.dtype());
    bool isState = kernel::isWritten(weight);

    auto [known, isNew] = constants_.try_emplace(
        {tensor.data(), bytes, isState, isOnDevice(weight)}, program_.constants.size());
    if (isNew)
      program_.constants.push_back(
          {weight.getKey(),
           {{tensor.data<std::byte>(), static_cast<size_t>(bytes)}, tensor.owner()},
           isState,
           isOnDevice(weight)});
    addBuffer(weight, runtime::ConstantBuffer{known->second});
  }

  void add(aten::AssertScalarOp assertion) {
    steps_.emplace_back(
        runtime::Guard{assertion.getSelf(), assertion.getAssertMsg(), stepOrigin(assertion)});
  }

  void add(aten::PrimBindOp bind) {
    steps_.emplace_back(runtime::Bind{bind.getSymbol(), buffers_.at(bind.getSelf())});
  }

  void add(kernel::CallOp call) {
    const Side &side = sideOf(call);
    runtime::Launch launch = side.compiled.launches[side.distinct.positions.at(call)];
    launch.onDevice = isOnDevice(call);
    launch.buffers = buffersOf(call.getInputs());
    launch.buffers.push_back(call.getInto() ? buffers_.at(call.getInto())
                                            : addResult(call->getResult(0)));
    buffers_[call] = launch.buffers.back();
    std::vector<SymInt> sizes = kernel::sizesUsedBy(call);
    launch.sizes.insert(launch.sizes.begin(), sizes.begin(), sizes.end());
    launch.flops = flopsOf(call);
    launch.bytes = trafficOf(call);
    launch.runsWithNext = !device_ && cpu::isSiblingOfNext(call);
    addLaunch(std::move(launch), call);
  }

  void add(kernel::GroupOp group) {
    const std::vector<kernel::GroupOp> &groups = device_->groups;
    runtime::Launch launch = device_->compiled.launches[llvm::find(groups, group) - groups.begin()];
    launch.onDevice = true;
    launch.buffers = buffersOf(group.getCaptures());
    for (OpResult result : group.getResults())
      launch.buffers.push_back(addResult(result));
    addLaunch(std::move(launch), group);
  }

  void addLaunch(runtime::Launch launch, Operation *op) {
    op->walk([&](kernel::CheckOp check) {
      launch.checks.push_back({check.getMessage().str(), stepOrigin(check)});
    });
    launch.origin = stepOrigin(op);
    steps_.emplace_back(std::move(launch));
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

  void add(aten::PrimSortOp sort) {
    Expr rows(sort.getSelf());
    // About what comparing and moving one element costs, over all of its turns.
    constexpr int64_t cyclesPerElement = 4, cyclesPerResult = 100;
    SymInt length = rows.size(-1),
           tasks = numel(Shape(rows.shape().begin(), rows.shape().end() - 1));
    runtime::Phase phase{
        libraryEntry(sideOf(rows.value()), runtime::library::sortEntry(rows.dtype())), tasks,
        tasks * (cyclesPerElement * length + cyclesPerResult * sort.getCount())};
    runtime::Launch launch{.phases = {phase},
                           .buffers = {buffers_.at(sort.getSelf()), addResult(sort->getResult(0))},
                           .sizes = {length, sort.getCount(), sort.getDescending() ? 1 : 0},
                           .threadBytes = runtime::library::sortBytesPerElement * length,
                           .origin = stepOrigin(sort),
                           .onDevice = isOnDevice(rows.value()),
                           .bytes =
                               bytesOfDense(sort.getSelf()) + bytesOfDense(sort->getResult(0))};
    steps_.emplace_back(std::move(launch));
  }

  void add(kernel::AttentionOp attention) {
    if (isOnDevice(attention))
      aten::unsupported("kernel.attention on a device");
    runtime::Launch launch = cpu::attentionLaunch(
        attention, libraryEntry(host_, std::string(runtime::library::attentionEntry)));
    launch.buffers = buffersOf(attention.getOperands());
    launch.buffers.push_back(addResult(attention->getResult(0)));
    launch.origin = stepOrigin(attention);
    steps_.emplace_back(std::move(launch));
  }

  Side &sideOf(Value value) { return device_ && isOnDevice(value) ? *device_ : host_; }

  static size_t libraryEntry(Side &side, const std::string &name) {
    std::vector<std::string> &entries = side.compiled.code.entries;
    size_t position = llvm::find(entries, name) - entries.begin();
    if (position == entries.size())
      entries.push_back(name);
    return position;
  }

  void add(aten::CondOp cond) {
    for (OpResult result : cond.getResults())
      addAllocated(result);
    runtime::Branch branch{cond.getCondition(), stepsOf(cond.getThenRegion()),
                           stepsOf(cond.getElseRegion())};
    steps_.emplace_back(std::move(branch));
  }

  /// One buffer stands for a carried value in the test, in the body and after the loop.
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
    return lastUsedBy_[lastUseOf(value)].emplace_back(addBuffer(value, runtime::AllocatedBuffer()));
  }

  /// Gives memory to the result of a kernel or of a library's routine.
  runtime::BufferId addResult(OpResult result) {
    if (std::optional<SymInt> offset = arenaOffsetOf(result);
        offset && (!device_ || isOnDevice(result)))
      return addBuffer(result, runtime::ArenaBuffer{*offset});
    runtime::BufferId buffer = addAllocated(result);
    steps_.emplace_back(runtime::Allocate{buffer, bytesOfDense(result), isOnDevice(result)});
    return buffer;
  }

  void add(func::ReturnOp results) {
    for (auto [position, result] : llvm::enumerate(results.getOperands()))
      program_.outputs.push_back({Expr(result).dtype(), Expr(result).shape(),
                                  aten::resultStrides(function_, position), buffers_.at(result),
                                  Expr(result).isNumber(), isOnDevice(result)});
  }

  func::FuncOp function_;
  const Weights &weights_;
  Side host_;
  std::optional<Side> device_;
  runtime::Program program_;
  /// Of the region that is being planned.
  Steps steps_;
  DenseMap<Value, runtime::BufferId> buffers_;
  /// The allocated buffers that nothing needs after an op.
  DenseMap<Operation *, BufferIds> lastUsedBy_;
  /// By address, length, whether they are written and where they are, so that tied weights are
  /// stored once.
  std::map<std::tuple<void *, int64_t, bool, bool>, size_t> constants_;
};

} // namespace

DistinctKernels::DistinctKernels(func::FuncOp function, const Target &target) {
  llvm::StringMap<size_t> byKey;
  for (kernel::CallOp call : kernel::kernelsOn(function, target.device())) {
    auto [known, isNew] = byKey.try_emplace(kernel::codeKeyOf(call), kernels.size());
    if (isNew)
      kernels.push_back(call);
    positions[call] = known->second;
  }
}

runtime::Program buildProgram(func::FuncOp function, const Weights &weights, const Target &host,
                              const Target &target) {
  return PlanBuilder(function, weights, host, target).build();
}

} // namespace atenc::compiler
