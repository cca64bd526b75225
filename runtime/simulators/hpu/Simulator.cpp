#include "runtime/simulators/hpu/Simulator.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/base/StridedCopy.h"
#include "runtime/simulators/hpu/Lanes.h"
#include "runtime/simulators/hpu/MatrixEngine.h"

#include <algorithm>

namespace atenc::runtime::hpu {
namespace {

/// Evaluates a binary formula. Overflow wraps around, and `locate` refuses the resulting tensors.
std::int64_t apply(Formula::Kind kind, std::int64_t lhs, std::int64_t rhs) {
  using Kind = Formula::Kind;
  auto wrapping = static_cast<std::uint64_t>(lhs);
  switch (kind) {
  case Kind::Add:
    return static_cast<std::int64_t>(wrapping + rhs);
  case Kind::Mul:
    return static_cast<std::int64_t>(wrapping * rhs);
  case Kind::FloorDiv: {
    std::int64_t quotient = 0;
    laneFunctionOf(Opcode::FloorDiv, DType::I64, DType::I64)(&quotient, &lhs, &rhs, nullptr, 1);
    return quotient;
  }
  case Kind::Mod:
    return rhs ? static_cast<std::int64_t>(wrapping -
                                           apply(Kind::Mul, apply(Kind::FloorDiv, lhs, rhs), rhs))
               : 0;
  case Kind::Min:
    return std::min(lhs, rhs);
  case Kind::Max:
    return std::max(lhs, rhs);
  case Kind::Equal:
    return lhs == rhs;
  default:
    return lhs <= rhs;
  }
}

Tensor viewOf(const Operand &operand) {
  return orThrow(Tensor::view(operand.data, operand.dtype, operand.sizes, operand.strides));
}

} // namespace

Simulator::Simulator(const LoadedRecipe &loaded, const PhaseCall &call, Hbm &hbm, bool withData)
    : machine_(loaded.machine), loaded_(loaded), call_(call), hbm_(hbm),
      sram_(withData ? allocateHost(machine_.sram.bytes) : nullptr),
      values_(loaded.recipe.formulas.size()) {}

std::optional<FailedCheck> Simulator::run(Timeline *timeline) && {
  if (call_.launch->sizes.size() != loaded_.recipe.sizeNames.size())
    fail(StatusCode::InvalidModel, "the hpu refuses a recipe: expects ",
         loaded_.recipe.sizeNames.size(), " sizes, but got ", call_.launch->sizes.size());
  std::int64_t hbmInUse = hbm_.bytesInUse();
  if (hbmInUse > machine_.hbm.bytes)
    fail(StatusCode::OutOfMemory, "out of HBM: ", hbmInUse, " bytes are needed, but the hpu has ",
         machine_.hbm.bytes);
  evaluateFormulas();
  execute(loaded_.recipe.commands);
  if (timeline)
    timeline->addRecipe(std::move(jobs_), sramInUse_, hbmInUse);
  return failure_;
}

void Simulator::evaluateFormulas() {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    auto [kind, lhs, rhs] = loaded_.recipe.formulas[i];
    values_[i] = kind == Formula::Kind::Constant ? lhs
                 : kind == Formula::Kind::Size   ? call_.sizes[lhs]
                 : kind == Formula::Kind::Turn   ? turns_[lhs]
                                                 : apply(kind, values_[lhs], values_[rhs]);
  }
}

std::vector<std::int64_t> Simulator::valuesOf(const std::vector<FormulaId> &formulas) const {
  std::vector<std::int64_t> values(formulas.size());
  std::ranges::transform(formulas, values.begin(), [&](FormulaId id) { return values_[id]; });
  return values;
}

Operand Simulator::locate(const Descriptor &descriptor) {
  Operand operand{.inSram = descriptor.base == Descriptor::Base::Sram,
                  .dtype = descriptor.dtype,
                  .sizes = valuesOf(descriptor.sizes),
                  .strides = valuesOf(descriptor.strides)};
  for (std::int64_t &size : operand.sizes)
    size = std::max<std::int64_t>(size, 0);
  if (std::ranges::count(operand.sizes, 0))
    return operand;
  if (std::ranges::any_of(operand.strides, [](std::int64_t stride) { return stride < 0; }))
    fail(StatusCode::InvalidModel, "a tensor has the strides ", listOf(operand.strides));

  std::int64_t offset = values_[descriptor.offset];
  std::int64_t bytes = spanBytes(operand.dtype, operand.sizes, operand.strides);
  if (operand.inSram) {
    if (offset < 0 || bytes > machine_.sram.bytes - offset)
      fail(StatusCode::OutOfMemory, "out of SRAM: ", bytes, " bytes at address ", offset,
           " do not fit its ", machine_.sram.bytes);
    sramInUse_ = std::max(sramInUse_, offset + bytes);
    operand.begin = offset;
    operand.data = sram_ ? static_cast<std::byte *>(sram_.get()) + offset : nullptr;
  } else {
    bool isArgument = descriptor.base == Descriptor::Base::Argument;
    if (isArgument && descriptor.argument >= call_.launch->buffers.size())
      fail(StatusCode::InvalidModel, "the launch has no buffer ", descriptor.argument);
    const void *base = isArgument ? call_.buffers[descriptor.argument] : call_.sharedScratch;
    hbm_.expectInside(base, offset, bytes);
    operand.begin = reinterpret_cast<std::uint64_t>(base) + offset;
    operand.data = sram_ ? hbm_.dataAt(base, offset, bytes) : nullptr;
  }
  operand.end = operand.begin + bytes;
  return operand;
}

void Simulator::execute(const std::vector<Command> &commands) {
  for (const Command &command : commands)
    if (!failure_)
      std::visit([this](const auto &each) { execute(each); }, command);
}

void Simulator::execute(const Signal &signal) {
  ordering_.signal(signal.engine, values_[signal.object]);
}

void Simulator::execute(const Wait &wait) { ordering_.wait(wait.engine, values_[wait.object]); }

void Simulator::execute(const Repeat &repeat) {
  std::int64_t &turn = turns_[depth_++];
  std::int64_t count = values_[repeat.count];
  for (turn = 0; turn < count && !failure_; ++turn) {
    evaluateFormulas();
    execute(repeat.body);
  }
  --depth_;
}

void Simulator::execute(const Job &job) {
  try {
    Operands tensors;
    for (const Descriptor &descriptor : job.tensors)
      tensors.push_back(locate(descriptor));
    Cost cost = perform(job, tensors);
    // A job with nothing to do touches no memory.
    if (cost.engineSeconds > 0)
      jobs_.push_back({&job, cost, ordering_.issue(job.engine, tensors)});
  } catch (const Error &error) {
    fail(error.status().code(), job.origin.source, job.origin.source.empty() ? "" : ": ",
         job.origin.op, job.origin.op.empty() ? "" : ": ", "the hpu refuses a job of the ",
         nameOf(job.engine), ": ", error.what());
  }
}

Cost Simulator::perform(const Job &job, const Operands &tensors) {
  if (job.engine == Engine::Tpc) {
    VectorJob work(loaded_.programs[job.program], valuesOf(job.sizes), machine_.tpc.cores);
    std::vector<Turns> turns;
    if (sram_)
      failure_ = work.execute(tensors, turns);
    else
      turns = work.countTurns();
    if (failure_) {
      failure_->launch = call_.launch;
      failure_->check += job.firstCheck;
    }
    return costOfProgram(machine_, tensors, work, turns);
  }
  if (tensors.back().isEmpty())
    return {};
  if (job.engine == Engine::Mme) {
    if (sram_)
      multiply(tensors[0], tensors[1], tensors[2]);
    return costOfProduct(machine_, tensors);
  }
  if (sram_)
    copyStrided(viewOf(tensors[0]), viewOf(tensors[1]));
  return costOfCopy(machine_, tensors);
}

} // namespace atenc::runtime::hpu
