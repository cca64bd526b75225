#include "runtime/core/Interpreter.h"

#include "runtime/core/Memory.h"
#include "runtime/core/StridedCopy.h"
#include "support/Error.h"

#include <chrono>
#include <cstring>

namespace atenc::runtime {
namespace {

[[noreturn]] void failAt(const Origin &origin, const std::string &message) {
  std::string text;
  for (const std::string &part : {origin.source, origin.op, message})
    if (!part.empty())
      text += (text.empty() ? "" : ": ") + part;
  fail(StatusCode::CheckFailed, text);
}

std::string fillIn(std::string text, std::string_view field, std::int64_t number) {
  for (std::size_t at = text.find(field); at != std::string::npos; at = text.find(field, at))
    text.replace(at, field.size(), std::to_string(number));
  return text;
}

[[noreturn]] void report(const Launch &launch, const FailedCheck &failure) {
  if (failure.check >= launch.checks.size())
    fail(StatusCode::Internal, "internal error: a kernel reports a check that it does not have");
  const Check &check = launch.checks[failure.check];
  failAt(check.origin,
         fillIn(fillIn(check.message, "{value}", failure.value), "{bound}", failure.bound));
}

} // namespace

Interpreter::Interpreter(const Plan &plan)
    : plan_(plan), values_(plan.sizes), addresses_(plan.fixedAddresses),
      allocations_(addresses_.size()), staged_(plan.program.inputs.size()),
      buffers_(plan.maxBuffers), sizes_(plan.maxSizes), workspace_(nullptr, {}) {}

std::vector<Tensor> Interpreter::run(std::span<const Tensor> inputs, const RunOptions &options,
                                     std::vector<LaunchTime> *profile) {
  struct Cleanup {
    Interpreter &interpreter;
    ~Cleanup() { interpreter.releaseMemory(); }
  } cleanup{*this};
  threads_ = options.threads;
  profile_ = profile;

  plan_.signature.bind(inputs, values_);
  execute(plan_.entryGuards);
  placeInputs(inputs);
  placeArena();
  execute(plan_.body);
  return finish(inputs);
}

void Interpreter::placeInputs(std::span<const Tensor> inputs) {
  for (auto [buffer, input] : plan_.inputBuffers) {
    std::optional<Tensor> &copy = staged_[input];
    if (!copy)
      copy = plan_.signature.stage(input, inputs[input], values_);
    addresses_[buffer] = copy ? copy->data() : inputs[input].data();
  }
}

void Interpreter::placeArena() {
  std::int64_t bytes = byteCount(plan_.arenaBytes);
  workspace_ = plan_.device.workspaces().take();
  std::byte *arena = workspace_->arena.reserve(plan_.device, bytes);
  for (auto [buffer, offset] : plan_.arenaBuffers)
    addresses_[buffer] = arena + values_[offset];
}

std::vector<Tensor> Interpreter::finish(std::span<const Tensor> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (const std::optional<Tensor> &copy = staged_[i]; copy && plan_.program.inputs[i].mutated)
      copyStrided(*copy, inputs[i]);
  std::vector<Tensor> outputs;
  outputs.reserve(plan_.outputs.size());
  for (const OutputPlan &output : plan_.outputs)
    outputs.push_back(output.input ? inputs[*output.input] : makeOutput(output));
  return outputs;
}

Tensor Interpreter::makeOutput(const OutputPlan &output) {
  const auto &[memory, bytes] = allocations_[output.source->buffer];
  Tensor tensor = orThrow(Tensor::view(memory.get(), output.source->dtype, values_[output.shape],
                                       values_[output.strides], memory));
  if (std::ssize(memoryOf(tensor)) > bytes)
    fail(StatusCode::InvalidModel, "invalid plan: an output of shape ", listOf(tensor.shape()),
         " does not fit its ", bytes, " bytes");
  return tensor;
}

void Interpreter::releaseMemory() {
  for (BufferId buffer : plan_.allocatedBuffers)
    allocations_[buffer] = {};
  for (std::optional<Tensor> &copy : staged_)
    copy.reset();
  workspace_.reset();
}

void Interpreter::execute(const Block &block) {
  for (const auto &step : block)
    std::visit([this](const auto &each) { execute(each); }, step);
}

void Interpreter::execute(const GuardStep &step) {
  if (!values_[step.condition])
    failAt(step.source->origin, step.source->message);
}

void Interpreter::execute(const AllocateStep &step) {
  std::int64_t bytes = byteCount(step.bytes);
  allocations_[step.buffer] = {plan_.device.allocate(bytes), bytes};
  addresses_[step.buffer] = allocations_[step.buffer].memory.get();
}

void Interpreter::execute(const BindStep &step) {
  std::int64_t value = 0;
  std::memcpy(&value, addresses_[step.source->buffer], sizeof value);
  // Later guards and sizes were simplified on the strength of this range.
  if (value < step.range.min || value > step.range.max)
    fail(StatusCode::CheckFailed, "expects ", step.source->symbol,
         ", which depends on data, to be ",
         value < step.range.min ? concat("at least ", step.range.min)
                                : concat("at most ", step.range.max),
         ", but it is ", value);
  values_.bind(step.symbol, value);
}

void Interpreter::execute(const LaunchStep &step) {
  if (!profile_) {
    launch(step);
    return;
  }
  auto start = std::chrono::steady_clock::now();
  launch(step);
  std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  profile_->push_back({step.source, taken.count()});
}

void Interpreter::execute(const Forward &step) {
  forwarded_.resize(step.from.size());
  for (std::size_t i = 0; i < step.from.size(); ++i)
    forwarded_[i] = {addresses_[step.from[i]], allocations_[step.from[i]]};
  for (std::size_t i = 0; i < step.to.size(); ++i)
    std::tie(addresses_[step.to[i]], allocations_[step.to[i]]) = std::move(forwarded_[i]);
}

void Interpreter::execute(const Release &step) { allocations_[step.buffer] = {}; }

void Interpreter::execute(const DefineStep &step) {
  values_.bind(step.symbol, values_[step.value]);
}

void Interpreter::execute(const BranchStep &step) {
  execute(values_[step.condition] ? step.ifTrue : step.ifFalse);
}

void Interpreter::execute(const LoopStep &step) {
  for (execute(step.test); values_[step.condition]; execute(step.test))
    execute(step.body);
}

void Interpreter::launch(const LaunchStep &step) {
  const std::vector<BufferId> &buffers = step.source->buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers_[i] = addresses_[buffers[i]];
  for (std::size_t i = 0; i < step.sizes.size(); ++i)
    sizes_[i] = values_[step.sizes[i]];
  PhaseCall call{.buffers = buffers_.data(),
                 .sizes = sizes_.data(),
                 .sharedScratch =
                     workspace_->sharedScratch.reserve(plan_.device, byteCount(step.sharedBytes)),
                 .threadBytes = byteCount(step.threadBytes),
                 .threads = threads_};
  for (const LaunchStep::Pass &phase : step.phases) {
    call.tasks = values_[phase.tasks];
    if (call.tasks <= 0)
      continue;
    call.entry = phase.entry;
    call.cycles = values_[phase.cycles];
    if (std::optional<FailedCheck> failure = plan_.device.launch(call))
      report(*step.source, *failure);
  }
}

std::int64_t Interpreter::byteCount(Size size) {
  std::int64_t bytes = 0;
  try {
    bytes = values_[size];
  } catch (const Error &error) {
    fail(StatusCode::OutOfMemory, "out of memory: ", error.what());
  }
  if (bytes < 0)
    fail(StatusCode::InvalidArgument, "the sizes given lead to a buffer of ", bytes, " bytes");
  return bytes;
}

} // namespace atenc::runtime
