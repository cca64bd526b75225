#include "runtime/exec/LoadedProgram.h"

#include "runtime/base/Error.h"
#include "runtime/base/SafepointMutex.h"
#include "runtime/base/Safepoints.h"
#include "runtime/exec/Interpreter.h"
#include "runtime/exec/Lockstep.h"

#include <mutex>

namespace atenc::runtime {
namespace {

TensorSpec specOf(std::string name, DType dtype, const Shape &shape, bool mutated) {
  TensorSpec spec{.name = std::move(name), .dtype = dtype, .mutated = mutated};
  for (const SymInt &size : shape)
    spec.shape.push_back(size.constant());
  return spec;
}

void expectRanks(const Mesh &mesh, const Communicator *ranks) {
  auto describe = [](std::int64_t rank, std::int64_t count) {
    return count ? concat("rank ", rank, " of ", count) : "a process on its own";
  };
  std::int64_t rank = ranks ? ranks->rank() : 0, count = ranks ? ranks->size() : 0;
  if (mesh.rank != rank || mesh.ranks != count)
    fail(StatusCode::InvalidArgument, "expects a program for ", describe(rank, count),
         ", but it was compiled for ", describe(mesh.rank, mesh.ranks));
}

} // namespace

struct LoadedProgram::State {
  /// Builds the plan on first use. Throws on every call if the program's device is unavailable.
  const Plan &planFor(const Program &program) {
    if (!hasPlan.load(std::memory_order_acquire)) {
      DelayFork delay;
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
  /// Held by a run that reads and writes the program's state, or that communicates.
  SafepointMutex stateInUse;
};

LoadedProgram::LoadedProgram(Program program)
    : program_(std::move(program)), state_(std::make_unique<State>()) {
  DelayFork delay;
  // Skip planning if this machine cannot run the program, so that it can still be saved.
  if (Device::forTarget(program_.target).isPresent() &&
      guarded([&] { Device::host().expectFeatures(program_.code); }))
    state_->planFor(program_);
  for (const Input &input : program_.inputs)
    inputs_.push_back(specOf(input.name, input.dtype, input.shape, input.mutated));
  for (const Output &output : program_.outputs)
    outputs_.push_back(
        specOf(concat("output_", outputs_.size()), output.dtype, output.shape, false));
  for (auto [specs, parts] :
       {std::pair(&inputs_, &program_.mesh.inputs), std::pair(&outputs_, &program_.mesh.outputs)})
    for (std::size_t i = 0; i < std::min(specs->size(), parts->size()); ++i)
      (*specs)[i].placement = (*parts)[i].placement;
}

LoadedProgram::~LoadedProgram() {
  // Unloading the code and freeing a device's memory take locks.
  DelayFork delay;
  state_.reset();
}

Executable LoadedProgram::load(Program program) {
  return Executable(std::shared_ptr<LoadedProgram>(new LoadedProgram(std::move(program))));
}

Executable LoadedProgram::load(const std::function<Program()> &make,
                               std::shared_ptr<Communicator> ranks) {
  Result<Executable> loaded = guarded([&] {
    Program program = make();
    expectRanks(program.mesh, ranks.get());
    Executable executable = load(std::move(program));
    // Plan now: if a run had to, a rank that failed at it could not tell the others.
    if (ranks)
      executable.program_->state_->planFor(executable.program_->program_);
    return executable;
  });
  if (ranks) {
    agree(*ranks, {.status = loaded.status(),
                   .digest = loaded ? digestOf(of(*loaded).program()) : Digest(),
                   .subject = "model and placements"});
    loaded->program_->ranks_ = std::move(ranks);
  }
  return orThrow(std::move(loaded));
}

std::vector<Tensor> LoadedProgram::run(std::span<const Tensor> inputs, const RunOptions &options,
                                       Profile *profile, const Status &refusal) const {
  DelayFork delay;
  Status refused = refusal;
  if (options.threads < 0)
    refused = {StatusCode::InvalidArgument,
               concat("expects 0 or more threads, but got ", options.threads)};
  const Plan &plan = state_->planFor(program_);
  std::unique_lock turn(state_->stateInUse, std::defer_lock);
  if (plan.hasState || ranks_)
    turn.lock();
  return state_->interpreters.take(plan)->run(inputs, options, profile, ranks_.get(), refused);
}

} // namespace atenc::runtime
