#include "runtime/simulators/hpu/VectorCores.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/simulators/hpu/Elements.h"
#include "runtime/simulators/hpu/Lanes.h"

#include <algorithm>
#include <cstring>

namespace atenc::runtime::hpu {
namespace {

std::int64_t product(std::int64_t lhs, std::int64_t rhs) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(lhs, std::max<std::int64_t>(rhs, 0), &result))
    fail(StatusCode::InvalidArgument, "the sizes given lead to more than 2^63 turns of a loop");
  return result;
}

bool compares(Opcode opcode) { return opcode >= Opcode::Equal && opcode <= Opcode::BelowEqual; }

} // namespace

VectorJob::VectorJob(const VectorProgram &program, std::vector<std::int64_t> sizes,
                     std::int64_t cores)
    : program_(program), sizes_(std::move(sizes)) {
  std::vector<std::int64_t> space;
  std::int64_t members = 1;
  for (const Instruction &instruction : program.instructions)
    if (instruction.opcode == Opcode::Spread)
      members = product(members, space.emplace_back(sizeNamedBy(instruction)));

  for (std::int64_t core = 0, first = 0; first < members; ++core) {
    std::int64_t share = (members / cores) + (core < members % cores);
    std::vector<Run> &runs = runs_.emplace_back();
    std::int64_t inner = members;
    for (std::int64_t size : space) {
      inner /= size;
      runs.push_back({first / inner, (first + share - 1) / inner});
    }
    first += share;
  }
}

std::vector<Turns> VectorJob::countTurns() const {
  std::vector<Turns> all;
  for (const std::vector<Run> &runs : runs_) {
    Turns &turns = all.emplace_back();
    std::vector<std::int64_t> open{1};
    for (const Instruction &instruction : program_.instructions) {
      if (instruction.opcode == Opcode::Spread)
        open.push_back(runs[open.size() - 1].last - runs[open.size() - 1].first + 1);
      else if (instruction.opcode == Opcode::Loop)
        open.push_back(product(open.back(), sizeNamedBy(instruction)));
      else if (instruction.opcode == Opcode::End)
        open.pop_back();
      turns.push_back(instruction.opensLoop() ? open.back() : 0);
    }
    turns.push_back(1);
  }
  return all;
}

class VectorJob::Interpreter {
public:
  Interpreter(const VectorJob &job, const Operands &tensors)
      : job_(job), tensors_(tensors), registerBytes_(aligned(8 * job.program_.lanes)),
        file_((job.program_.registers + 1) * registerBytes_ / sizeof(std::int64_t)) {
    std::vector<std::size_t> open;
    for (const Instruction &instruction : job.program_.instructions) {
      if (instruction.opensLoop())
        open.push_back(steps_.size());
      if (instruction.opcode == Opcode::End) {
        steps_[open.back()].end = steps_.size();
        open.pop_back();
      }
      steps_.push_back(decode(instruction));
    }
  }

  std::optional<FailedCheck> run(const std::vector<Run> &runs, Turns &turns) {
    turns.assign(steps_.size(), 0);
    turns.push_back(1);
    turns_ = turns.data();
    execute(0, steps_.size(), runs.data(), 0);
    return failure_;
  }

private:
  struct Step {
    Instruction instruction;
    /// For `Reduce` and `Scan`, `function` is that of the combining opcode.
    LaneFunction function = nullptr, narrowing = nullptr;
    std::byte *result = nullptr, *a = nullptr, *b = nullptr, *c = nullptr;
    int lanes = 1;
    /// The position of a loop's `End`.
    std::size_t end = 0;
  };

  std::byte *registerAt(std::size_t position) {
    return reinterpret_cast<std::byte *>(file_.data()) + (position * registerBytes_);
  }
  static std::int64_t *integersIn(std::byte *held) {
    return reinterpret_cast<std::int64_t *>(held);
  }
  static std::int32_t *maskIn(std::byte *held) { return reinterpret_cast<std::int32_t *>(held); }

  Step decode(const Instruction &instruction) {
    Opcode opcode = instruction.opcode;
    if (factsOf(opcode).unit == Unit::CrossLane)
      opcode = static_cast<Opcode>(instruction.immediate);
    bool copiesLanes = opcode < Opcode::Convert || opcode == Opcode::Select;
    return {instruction,
            laneFunctionOf(opcode, instruction.type, static_cast<DType>(instruction.immediate)),
            copiesLanes || compares(opcode) ? nullptr : narrowingOf(instruction.type),
            registerAt(instruction.result),
            registerAt(instruction.operands[0]),
            registerAt(instruction.operands[1]),
            registerAt(instruction.operands[2]),
            static_cast<int>(instruction.isVector ? job_.program_.lanes : 1)};
  }

  /// Runs the steps [begin, end). `outer` is the linear index over the enclosing `Spread` loops,
  /// and `run` is this core's range of linear indices for the next nested `Spread`.
  void execute(std::size_t begin, std::size_t end, const Run *run, std::int64_t outer) {
    for (std::size_t at = begin; at < end && !failure_; ++at) {
      const Step &step = steps_[at];
      if (!step.instruction.opensLoop()) {
        execute(step);
        continue;
      }
      std::int64_t count = job_.sizeNamedBy(step.instruction), base = 0;
      Run places{0, count - 1};
      bool spreads = step.instruction.opcode == Opcode::Spread;
      if (spreads) {
        base = outer * count;
        places = {std::max(base, run->first), std::min(base + count - 1, run->last)};
      }
      for (std::int64_t place = places.first; place <= places.last && !failure_; ++place) {
        ++turns_[at];
        *integersIn(step.result) = place - base;
        execute(at + 1, step.end, run + spreads, place);
      }
      at = step.end;
    }
  }

  void execute(const Step &step) {
    const Instruction &instruction = step.instruction;
    switch (instruction.opcode) {
    case Opcode::Size:
      *integersIn(step.result) = job_.sizeNamedBy(instruction);
      return;
    case Opcode::Constant:
      // A 32-bit lane reads the low half of this store.
      *integersIn(step.result) = instruction.immediate;
      return;
    case Opcode::Check:
      return check(step);
    case Opcode::Load:
    case Opcode::Gather:
      return loadLanes(instruction.type, accessOf(step), step.result, step.lanes);
    case Opcode::Store:
    case Opcode::Scatter:
      return storeLanes(instruction.type, accessOf(step), step.b, maskIn(step.c), step.lanes);
    case Opcode::Reduce:
      return reduce(step);
    case Opcode::Scan:
      return scan(step);
    default:
      apply(step, step.result, step.a, step.b, step.lanes);
    }
  }

  static void apply(const Step &step, void *result, const void *a, const void *b, int lanes) {
    step.function(result, a, b, step.c, lanes);
    if (step.narrowing)
      step.narrowing(result, result, nullptr, nullptr, lanes);
  }

  LaneAccess accessOf(const Step &step) const {
    const Operand &tensor = tensors_[step.instruction.tensor];
    if (!step.instruction.namesSize())
      return {tensor.data, tensor.extent(), integersIn(step.a)};
    return {tensor.data, tensor.extent(), nullptr, *integersIn(step.a),
            job_.sizeNamedBy(step.instruction)};
  }

  void check(const Step &step) {
    std::ptrdiff_t lane =
        std::find(maskIn(step.a), maskIn(step.a) + step.lanes, 0) - maskIn(step.a);
    if (lane < step.lanes)
      failure_ = {.check = static_cast<std::size_t>(step.instruction.immediate),
                  .value = integersIn(step.b)[lane],
                  .bound = integersIn(step.c)[lane]};
  }

  /// Folds the upper half of the lanes onto the lower until one is left.
  static void reduce(const Step &step) {
    std::int64_t width = laneBytesOf(step.instruction.type);
    std::memmove(step.result, step.a, step.lanes * width);
    for (int left = step.lanes; left > 1; left -= left / 2)
      apply(step, step.result, step.result, step.result + ((left - (left / 2)) * width), left / 2);
  }

  /// Combines each lane with the one 1, 2, 4, ... before it.
  void scan(const Step &step) {
    std::int64_t width = laneBytesOf(step.instruction.type);
    std::byte *before = registerAt(job_.program_.registers);
    std::memmove(step.result, step.a, step.lanes * width);
    for (int distance = 1; distance < step.lanes; distance *= 2) {
      std::byte *later = step.result + (distance * width);
      std::memcpy(before, step.result, step.lanes * width);
      apply(step, later, before, later, step.lanes - distance);
    }
  }

  const VectorJob &job_;
  const Operands &tensors_;
  std::int64_t registerBytes_;
  /// The program's registers, and a spare one.
  std::vector<std::int64_t> file_;
  std::vector<Step> steps_;
  std::int64_t *turns_ = nullptr;
  std::optional<FailedCheck> failure_;
};

std::optional<FailedCheck> VectorJob::execute(const Operands &tensors,
                                              std::vector<Turns> &turns) const {
  Interpreter interpreter(*this, tensors);
  for (const std::vector<Run> &runs : runs_)
    if (std::optional<FailedCheck> failure = interpreter.run(runs, turns.emplace_back()))
      return failure;
  return std::nullopt;
}

} // namespace atenc::runtime::hpu
