#pragma once

#include "atenc/DType.h"

#include <vector>

/// The instruction set of the vector cores, which is atenc's own.
namespace atenc::runtime::hpu {

inline constexpr std::int64_t vectorBytes = 256;
/// The most dimensions of a tensor or an index space, and the most tensors of a program.
inline constexpr std::size_t maxRank = 5, maxTensors = 16;

enum class Opcode : std::uint8_t {
#define INSTRUCTION(name, ...) name,
#include "runtime/devices/hpu/Instructions.def"
};

/// What decides an instruction's cost.
enum class Unit : std::uint8_t { None, Load, Store, Simple, Divide, Math, CrossLane };
/// `Integers` includes bool.
enum class Types : std::uint8_t { All, Integers, Floats };

struct OpcodeFacts {
  std::string_view mnemonic;
  std::size_t operands;
  Unit unit;
  Types types;
};

inline constexpr OpcodeFacts opcodeFacts[] = {
#define INSTRUCTION(name, mnemonic, operands, unit, types)                                         \
  {mnemonic, operands, Unit::unit, Types::types},
#include "runtime/devices/hpu/Instructions.def"
};

constexpr const OpcodeFacts &factsOf(Opcode opcode) {
  return opcodeFacts[static_cast<std::size_t>(opcode)];
}

using Register = std::uint16_t;

struct Instruction {
  Opcode opcode = Opcode::End;
  DType type = DType::I64;
  /// Whether it works on all of the program's lanes, or is scalar.
  bool isVector = false;
  Register result = 0;
  std::array<Register, 3> operands{};
  /// For a load or a store: an index into the job's tensors.
  std::uint8_t tensor = 0;
  std::int64_t immediate = 0;

  bool opensLoop() const { return opcode == Opcode::Loop || opcode == Opcode::Spread; }
  bool accessesMemory() const {
    return factsOf(opcode).unit == Unit::Load || factsOf(opcode).unit == Unit::Store;
  }
  /// Whether the immediate is an index into the job's sizes.
  bool namesSize() const {
    return opensLoop() || opcode == Opcode::Size || opcode == Opcode::Load ||
           opcode == Opcode::Store;
  }
  /// Whether the immediate is the operand's dtype.
  bool namesDType() const { return opcode == Opcode::Convert || opcode == Opcode::Bitcast; }
  bool hasResult() const {
    return opcode != Opcode::End && opcode != Opcode::Check && factsOf(opcode).unit != Unit::Store;
  }
  friend bool operator==(const Instruction &, const Instruction &) = default;
};

/// The program that each vector core runs. It has no branches, so the job's sizes alone decide
/// which instructions execute.
struct VectorProgram {
  /// A value of more than `vectorBytes` takes several vectors, and as many cycles.
  std::int64_t lanes = 1;
  std::size_t registers = 0;
  std::vector<Instruction> instructions;

  friend bool operator==(const VectorProgram &, const VectorProgram &) = default;
};

} // namespace atenc::runtime::hpu
