#include "runtime/exec/Lockstep.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/collectives/Collectives.h"

#include <chrono>
#include <cstring>
#include <utility>

namespace atenc::runtime {
namespace {

using Kind = Collective::Kind;

bool hasVaryingSizes(const EntryPoint &entry) {
  return std::ranges::any_of(entry.inputs, [](const Input &input) {
    return !std::ranges::all_of(input.shape, &SymInt::isConstant) ||
           !input.value.value_or(0).isConstant();
  });
}

/// Hashes the inputs' sizes and int values, except the sharded dimensions, which vary by rank.
Digest digestOfSizes(const EntryPoint &entry, std::span<const Tensor> inputs) {
  Digest digest;
  const std::vector<Part> &parts = entry.mesh.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Placement placement = i < parts.size() ? parts[i].placement : Placement();
    for (std::int64_t dim = 0; dim < std::ssize(inputs[i].shape()); ++dim)
      if (placement != Placement::shard(dim))
        digest.add(inputs[i].shape()[dim]);
    if (entry.inputs[i].value)
      digest.add({inputs[i].data<char>(), memoryOf(inputs[i]).size()});
  }
  return digest;
}

double secondsOf(const auto &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A collective at the sizes of one run.
class Exchange {
public:
  Exchange(const CollectiveStep &step, SizeValues &values, Communicator &communicator)
      : source_(*step.source), communicator_(communicator), bytes_(values[step.bytes]),
        from_{bytes_, values[step.fromPeriod], values[step.fromChunk]},
        to_{bytes_, values[step.toPeriod], values[step.toChunk]} {
    for (const Ownership &split : {from_, to_})
      if (bytes_ < 0 || (bytes_ > 0 && (split.period <= 0 || bytes_ % split.period != 0 ||
                                        split.startOf(communicator.size()) != split.period)))
        fail(StatusCode::InvalidModel, "invalid plan: a collective's shards do not cover it");
  }

  std::int64_t operandBytes() const {
    bool isShard = source_.kind == Kind::AllGather || source_.kind == Kind::AllToAll;
    return isShard ? from_.heldBy(communicator_.rank()) : bytes_;
  }

  void run(const void *operand, void *result) const {
    const auto *in = static_cast<const std::byte *>(operand);
    auto *out = static_cast<std::byte *>(result);
    Combination combination{source_.dtype, source_.reduction};
    switch (source_.kind) {
    case Kind::AllReduce:
      return allReduce(communicator_, std::span(in, bytes_), combination, out);
    case Kind::AllGather:
      return allGather(communicator_, in, from_, out);
    case Kind::ReduceScatter:
      return reduceScatter(communicator_, in, combination, out, to_);
    case Kind::AllToAll:
      return allToAll(communicator_, in, from_, out, to_);
    }
  }

  void runOnZeros() const {
    std::shared_ptr<void> zeros = allocateHost(operandBytes());
    std::memset(zeros.get(), 0, operandBytes());
    run(zeros.get(), allocateHost(bytes_).get());
  }

private:
  const Collective &source_;
  Communicator &communicator_;
  std::int64_t bytes_;
  Ownership from_, to_;
};

} // namespace

template <typename Work>
void Lockstep::attempt(Work work) {
  if (status_)
    status_ = guarded(work);
}

std::vector<Tensor> Lockstep::run(std::span<const Tensor> inputs, const RunOptions &options,
                                  const Status &refusal) && {
  status_ = refusal;
  attempt([&] { interpreter_.enter(inputs, options, profile_); });
  if (hasVaryingSizes(plan_.entry))
    agreeOn(status_ ? digestOfSizes(plan_.entry, inputs) : Digest(), "sizes of inputs");

  // Writes that cannot be undone come after the last collective and the last check.
  bool isSettled = false;
  for (const auto &step : plan_.body) {
    if (const auto *collective = std::get_if<CollectiveStep>(&step)) {
      join(*collective);
      continue;
    }
    const auto *launch = std::get_if<LaunchStep>(&step);
    bool settles = launch && launch->commitsOnHost() && !std::exchange(isSettled, true);
    bool branches =
        std::holds_alternative<BranchStep>(step) || std::holds_alternative<LoopStep>(step);
    if (settles || branches)
      agreeOnBoundSizes();
    attempt([&] { interpreter_.executeOne(step); });
    if (branches || std::holds_alternative<BindStep>(step))
      agreeOnBoundSizes();
  }
  if (!isSettled)
    agreeOnBoundSizes();
  orThrow(status_);
  return interpreter_.finish(inputs);
}

void Lockstep::agreeOn(const Digest &digest, std::string_view subject) {
  attempt([&] { interpreter_.wait(); });
  double seconds = secondsOf([&] { agree(communicator_, {status_, progress_, digest, subject}); });
  if (profile_)
    profile_->collectives.push_back({nullptr, seconds, voteBytes});
}

void Lockstep::agreeOnBoundSizes() {
  Digest digest;
  digest.add(static_cast<std::int64_t>(interpreter_.boundValues_.value()));
  agreeOn(digest, "values in replicated tensors");
}

void Lockstep::join(const CollectiveStep &step) {
  Status joined = guarded([&] {
    Exchange exchange(step, interpreter_.values_, communicator_);
    if (!status_)
      return exchange.runOnZeros();
    const std::vector<void *> &addresses = interpreter_.addresses_;
    double seconds =
        secondsOf([&] { exchange.run(addresses[step.source->from], addresses[step.source->to]); });
    ++progress_;
    if (profile_)
      profile_->collectives.push_back({step.source, seconds, exchange.operandBytes()});
  });
  if (joined)
    return;
  communicator_.abandon();
  orThrow(status_);
  orThrow(joined);
}

Digest digestOf(const EntryPoint &entry) {
  Digest digest;
  for (const std::vector<Part> *parts : {&entry.mesh.inputs, &entry.mesh.outputs})
    for (const auto &[placement, wholeSize] : *parts)
      digest.add(concat(static_cast<int>(placement.kind), ' ', placement.dim, ' ',
                        static_cast<int>(placement.reduction), ' ', wholeSize));
  digest.add(hasVaryingSizes(entry));
  for (const Step &step : entry.steps) {
    if (const auto *each = std::get_if<Collective>(&step))
      digest.add(concat(
          each->name(), nameOf(each->dtype), static_cast<int>(each->reduction),
          Shape{each->bytes, each->fromPeriod, each->fromChunk, each->toPeriod, each->toChunk}));
    else if (std::holds_alternative<Bind>(step) || std::holds_alternative<Branch>(step) ||
             std::holds_alternative<Loop>(step))
      digest.add(static_cast<std::int64_t>(step.index()));
  }
  return digest;
}

} // namespace atenc::runtime
