#include "runtime/core/LoadedProgram.h"

#include "runtime/core/Interpreter.h"
#include "support/Error.h"

#include <mutex>

namespace atenc::runtime {
namespace {

TensorSpec specOf(std::string name, DType dtype, const Shape &shape, bool mutated) {
  TensorSpec spec{.name = std::move(name), .dtype = dtype, .mutated = mutated};
  for (const SymInt &size : shape)
    spec.shape.push_back(size.constant());
  return spec;
}

} // namespace

struct LoadedProgram::State {
  /// Throws, each time, if the program's device is not there.
  const Plan &planFor(const Program &program) {
    if (!hasPlan.load(std::memory_order_acquire)) {
      std::scoped_lock lock(stateInUse);
      if (!plan)
        plan.emplace(program);
      hasPlan.store(true, std::memory_order_release);
    }
    return *plan;
  }

  std::optional<Plan> plan;
  std::atomic<bool> hasPlan = false;
  Pool<Interpreter> interpreters;
  /// Held by a run that reads and writes the program's state.
  std::mutex stateInUse;
};

LoadedProgram::LoadedProgram(Program program)
    : program_(std::move(program)), state_(std::make_unique<State>()) {
  if (Device::forTarget(program_.target).isPresent())
    state_->planFor(program_);
  for (const Input &input : program_.inputs)
    inputs_.push_back(specOf(input.name, input.dtype, input.shape, input.mutated));
  for (const Output &output : program_.outputs)
    outputs_.push_back(
        specOf(concat("output_", outputs_.size()), output.dtype, output.shape, false));
}

LoadedProgram::~LoadedProgram() = default;

Executable LoadedProgram::load(Program program) {
  return Executable(std::shared_ptr<LoadedProgram>(new LoadedProgram(std::move(program))));
}

std::vector<Tensor> LoadedProgram::run(std::span<const Tensor> inputs, const RunOptions &options,
                                       Profile *profile) const {
  if (options.threads < 0)
    fail(StatusCode::InvalidArgument, "expects 0 or more threads, but got ", options.threads);
  const Plan &plan = state_->planFor(program_);
  std::unique_lock turn(state_->stateInUse, std::defer_lock);
  if (plan.hasState)
    turn.lock();
  return state_->interpreters.take(plan)->run(inputs, options, profile);
}

} // namespace atenc::runtime
