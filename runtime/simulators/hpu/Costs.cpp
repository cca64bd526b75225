#include "runtime/simulators/hpu/Costs.h"

#include <algorithm>
#include <cmath>

namespace atenc::runtime::hpu {
namespace {

double stepsOf(double amount, double step) { return std::ceil(amount / step); }

double wholeLines(const Machine &machine, double bytes) {
  auto line = static_cast<double>(machine.lineBytes);
  return stepsOf(bytes, line) * line;
}

double numelOf(std::span<const std::int64_t> sizes) {
  double count = 1;
  for (std::int64_t size : sizes)
    count *= static_cast<double>(size);
  return count;
}

/// The bytes that one pass over a tensor moves: each contiguous run is rounded up to whole lines.
double trafficOf(const Machine &machine, const Operand &tensor) {
  std::int64_t adjacent = 1;
  for (std::size_t pass = 0; pass < tensor.sizes.size(); ++pass)
    for (std::size_t dim = 0; dim < tensor.sizes.size(); ++dim)
      if (tensor.strides[dim] == adjacent && tensor.sizes[dim] > 1)
        adjacent *= tensor.sizes[dim];
  return numelOf(tensor.sizes) / static_cast<double>(adjacent) *
         wholeLines(machine, static_cast<double>(adjacent * bytesOf(tensor.dtype)));
}

Cost startOf(const Machine &machine, const Operands &tensors) {
  bool allInSram = std::ranges::all_of(tensors, &Operand::inSram);
  return {machine.jobSeconds + (allInSram ? machine.sram : machine.hbm).latencySeconds};
}

void addTraffic(Cost &cost, const Operand &tensor, double bytes) {
  (tensor.inSram ? cost.sramBytes : cost.hbmBytes) += bytes;
}

/// The cost of one loop iteration, excluding nested loops. A core issues to all four slots at once,
/// and is assumed to pipeline iterations, so the busiest slot sets the cycle count.
struct Body {
  double load = 0, store = 0, scalar = 0, vector = 0;
  /// The cycles spent starting nested loops.
  double overhead = 0;
  /// For each of the job's tensors.
  std::array<double, maxTensors> bytes{};

  double cycles() const { return std::max({load, store, scalar, vector, 1.0}) + overhead; }
};

class BodyCosts {
public:
  BodyCosts(const Machine &machine, const VectorJob &job) : machine_(machine), job_(job) {}

  /// One `Body` per instruction, plus one for the top level, indexed like `Turns`.
  std::vector<Body> compute() const {
    const std::vector<Instruction> &instructions = job_.program().instructions;
    std::vector<Body> bodies(instructions.size() + 1);
    std::vector<Body *> open{&bodies.back()};
    for (std::size_t at = 0; at < instructions.size(); ++at) {
      const Instruction &instruction = instructions[at];
      if (instruction.opensLoop()) {
        open.back()->overhead += machine_.tpc.loopCycles;
        open.push_back(&bodies[at]);
      } else if (instruction.opcode == Opcode::End) {
        open.pop_back();
      } else if (instruction.accessesMemory()) {
        addAccess(*open.back(), instruction);
      } else {
        (instruction.isVector ? open.back()->vector : open.back()->scalar) += cyclesOf(instruction);
      }
    }
    return bodies;
  }

private:
  double lanesOf(const Instruction &instruction) const {
    return instruction.isVector ? static_cast<double>(job_.program().lanes) : 1;
  }

  double cyclesOf(const Instruction &instruction) const {
    Unit unit = factsOf(instruction.opcode).unit;
    double each = unit == Unit::Divide      ? machine_.tpc.divideCycles
                  : unit == Unit::Math      ? machine_.tpc.mathCycles
                  : unit == Unit::CrossLane ? machine_.tpc.crossLaneCycles
                                            : unit != Unit::None;
    std::int64_t width = bytesOf(instruction.type);
    if (instruction.opcode == Opcode::Convert)
      width = std::max(width, bytesOf(static_cast<DType>(instruction.immediate)));
    // Scalar i64 has no penalty: it is address arithmetic, which hardware descriptors would do.
    if (instruction.isVector && width == bytesOf(DType::I64))
      each *= machine_.tpc.i64Slowdown;
    return each * stepsOf(lanesOf(instruction) * static_cast<double>(width), vectorBytes);
  }

  void addAccess(Body &body, const Instruction &instruction) const {
    double lanes = lanesOf(instruction);
    double bytes = lanes * static_cast<double>(bytesOf(instruction.type));
    bool isAdjacent = instruction.namesSize() && job_.sizeNamedBy(instruction) == 1;
    (instruction.hasResult() ? body.load : body.store) +=
        isAdjacent ? stepsOf(bytes, vectorBytes) : lanes;
    body.bytes[instruction.tensor] +=
        wholeLines(machine_, isAdjacent ? bytes : bytes / machine_.tpc.gatherEfficiency);
  }

  const Machine &machine_;
  const VectorJob &job_;
};

} // namespace

double Cost::secondsAlone(const Machine &machine) const {
  return std::max({engineSeconds, hbmBytes / machine.hbm.bytesPerSecond,
                   sramBytes / machine.sram.bytesPerSecond});
}

Cost costOfCopy(const Machine &machine, const Operands &tensors) {
  Cost cost = startOf(machine, tensors);
  cost.engineSeconds = machine.dma.minSeconds;
  for (const Operand &tensor : tensors) {
    double bytes = trafficOf(machine, tensor);
    addTraffic(cost, tensor, bytes);
    cost.engineSeconds = std::max(cost.engineSeconds, bytes / machine.dma.bytesPerSecond);
  }
  return cost;
}

Cost costOfProduct(const Machine &machine, const Operands &tensors) {
  const Operand &lhs = tensors[0], &rhs = tensors[1], &result = tensors[2];
  std::span sizes(result.sizes);
  const std::array work{numelOf(sizes.first(sizes.size() - 2)),
                        static_cast<double>(sizes.end()[-2]), static_cast<double>(sizes.back())};
  auto depth = static_cast<double>(lhs.sizes.back());
  auto alignment = static_cast<double>(machine.mme.depthAlignment);
  double tileCycles = std::max(lhs.dtype == DType::F32 ? depth * machine.mme.f32Slowdown
                                                       : stepsOf(depth, alignment) * alignment,
                               static_cast<double>(machine.mme.minTileCycles));

  std::vector<Cost> choices;
  for (auto [rows, columns] : machine.mme.shapes) {
    // The arrays lie side by side along the batches, the rows or the columns.
    for (std::size_t along = 0; along < work.size(); ++along) {
      std::array<std::int64_t, 3> tile{1, rows, columns};
      tile[along] *= machine.mme.arrays;
      auto tiles = [&](std::size_t dim) {
        return stepsOf(work[dim], static_cast<double>(tile[dim]));
      };
      Cost &cost = choices.emplace_back(startOf(machine, tensors));
      cost.engineSeconds =
          tiles(0) * tiles(1) * tiles(2) * tileCycles / machine.mme.hertz / machine.mme.efficiency;
      addTraffic(cost, lhs, trafficOf(machine, lhs) * tiles(2));
      addTraffic(cost, rhs, trafficOf(machine, rhs) * tiles(1));
      addTraffic(cost, result, trafficOf(machine, result));
    }
  }
  return std::ranges::min(choices, {}, [&](const Cost &cost) {
    return std::tuple(cost.secondsAlone(machine), cost.hbmBytes, cost.sramBytes);
  });
}

Cost costOfProgram(const Machine &machine, const Operands &tensors, const VectorJob &job,
                   const std::vector<Turns> &turnsOfEachCore) {
  std::vector<Body> bodies = BodyCosts(machine, job).compute();
  Cost cost = startOf(machine, tensors);
  for (const Turns &turns : turnsOfEachCore) {
    double cycles = 0;
    std::array<double, maxTensors> bytes{};
    for (std::size_t at = 0; at < bodies.size(); ++at) {
      auto count = static_cast<double>(turns[at]);
      cycles += count * bodies[at].cycles();
      for (std::size_t tensor = 0; tensor < tensors.size(); ++tensor)
        bytes[tensor] += count * bodies[at].bytes[tensor];
    }
    // The core's local memory caches the inputs, in order, while they fit.
    auto room = static_cast<double>(machine.tpc.localBytes);
    for (std::size_t at = 0; at < tensors.size(); ++at) {
      double whole = trafficOf(machine, tensors[at]);
      if (at + 1 < tensors.size() && whole < bytes[at] && whole <= room) {
        bytes[at] = whole;
        room -= whole;
      }
      addTraffic(cost, tensors[at], bytes[at]);
    }
    cost.engineSeconds = std::max(cost.engineSeconds, cycles / machine.tpc.hertz);
  }
  return cost;
}

} // namespace atenc::runtime::hpu
