// After these checks, the simulator may trust every index in an image.

#include "runtime/devices/hpu/Recipe.h"

#include "runtime/base/Error.h"

#include <algorithm>

namespace atenc::runtime::hpu {
namespace {

template <typename... Parts>
void expect(bool holds, const Parts &...parts) {
  if (!holds)
    fail(StatusCode::InvalidModel, "the hpu refuses a recipe: ", parts...);
}

void expectPosition(auto position, std::size_t count, std::string_view what) {
  expect(static_cast<std::size_t>(position) < count, "there is no ", what, " ",
         static_cast<std::int64_t>(position));
}

void expectNative(DType dtype) {
  expect(dtype != DType::F64, "the device has no f64");
  expectPosition(dtype, static_cast<std::size_t>(DType::F64), "dtype");
}

void validate(const Instruction &instruction, std::size_t registers) {
  expectPosition(instruction.opcode, std::size(opcodeFacts), "opcode");
  expectNative(instruction.type);
  expectPosition(instruction.result, registers, "register");
  for (Register operand : instruction.operands)
    expectPosition(operand, registers, "register");

  const OpcodeFacts &facts = factsOf(instruction.opcode);
  expect(facts.types == Types::All || isFloat(instruction.type) == (facts.types == Types::Floats),
         facts.mnemonic, " does not take ", nameOf(instruction.type));
  if (instruction.namesDType()) {
    expectPosition(instruction.immediate, 256, "dtype");
    auto from = static_cast<DType>(instruction.immediate);
    expectNative(from);
    expect(instruction.opcode == Opcode::Convert || bytesOf(from) == bytesOf(instruction.type),
           "bitcast expects dtypes of one size");
  }
  if (facts.unit == Unit::CrossLane)
    expect(std::ranges::any_of(std::array{Opcode::Add, Opcode::Mul, Opcode::Min, Opcode::Max},
                               [&](Opcode combiner) {
                                 return instruction.immediate == static_cast<int>(combiner);
                               }),
           facts.mnemonic, " expects to combine by add, mul, min or max");
}

void validate(const VectorProgram &program) {
  expect(program.lanes >= 1 && program.lanes <= vectorBytes, "expects 1 to ", vectorBytes,
         " lanes, but a program has ", program.lanes);
  expectPosition(program.registers, std::numeric_limits<Register>::max(), "register");
  std::size_t depth = 0, rank = 0;
  for (const Instruction &instruction : program.instructions) {
    validate(instruction, program.registers);
    if (instruction.opcode == Opcode::Spread)
      expect(depth == rank++, "expects the loops of an index space to be one nest");
    depth += instruction.opensLoop();
    depth -= instruction.opcode == Opcode::End;
    expect(depth <= maxNesting, "a program's loops do not nest");
  }
  expect(depth == 0, "a program's loops do not nest");
  expect(rank <= maxRank, "expects an index space of rank ", maxRank, " at most, but one has rank ",
         rank);
}

class RecipeValidator {
public:
  RecipeValidator(const Image &image, const Recipe &recipe) : image_(image), recipe_(recipe) {}

  void run() {
    for (std::size_t i = 0; i < recipe_.formulas.size(); ++i)
      check(recipe_.formulas[i], i);
    check(recipe_.commands);
  }

private:
  void check(const Formula &formula, std::size_t position) const {
    expectPosition(formula.kind, static_cast<std::size_t>(Formula::Kind::LessEqual) + 1,
                   "function");
    if (formula.kind == Formula::Kind::Size) {
      expectPosition(formula.lhs, recipe_.sizeNames.size(), "size");
    } else if (formula.kind == Formula::Kind::Turn) {
      expectPosition(formula.lhs, maxNesting, "loop");
    } else if (formula.kind != Formula::Kind::Constant) {
      expectPosition(formula.lhs, position, "earlier formula");
      expectPosition(formula.rhs, position, "earlier formula");
    }
  }

  void check(FormulaId formula) const {
    expectPosition(formula, recipe_.formulas.size(), "formula");
  }
  static void check(Engine engine) { expectPosition(engine, engineCount, "engine"); }

  template <typename T>
  void check(const std::vector<T> &elements) const {
    for (const T &element : elements)
      check(element);
  }

  void check(const Command &command) const {
    std::visit([this](const auto &each) { checkCommand(each); }, command);
  }

  void checkCommand(const auto &signalOrWait) const {
    check(signalOrWait.engine);
    check(signalOrWait.object);
  }

  void checkCommand(const Repeat &repeat) const {
    check(repeat.count);
    check(repeat.body);
  }

  void check(const Descriptor &tensor) const {
    expectPosition(tensor.base, static_cast<std::size_t>(Descriptor::Base::Sram) + 1, "memory");
    expectNative(tensor.dtype);
    expect(tensor.sizes.size() <= maxRank, "expects tensors of rank ", maxRank,
           " at most, but one has rank ", tensor.sizes.size());
    expect(tensor.sizes.size() == tensor.strides.size(), "expects a stride for each size");
    check(tensor.offset);
    check(tensor.sizes);
    check(tensor.strides);
  }

  void checkCommand(const Job &job) const {
    check(job.engine);
    check(job.tensors);
    check(job.sizes);
    const std::vector<Descriptor> &tensors = job.tensors;
    if (job.engine == Engine::Dma) {
      expect(tensors.size() == 2 && tensors[0].dtype == tensors[1].dtype &&
                 tensors[0].sizes == tensors[1].sizes,
             "the dma engine expects two tensors of one dtype and shape");
    } else if (job.engine == Engine::Mme) {
      expect(tensors.size() == 3 && tensors[0].dtype == tensors[1].dtype &&
                 isFloat(tensors[0].dtype) && isFloat(tensors[2].dtype),
             "the matrix engine expects two operands of one float dtype, and a float result");
      expect(isProduct(tensors[0].sizes, tensors[1].sizes, tensors[2].sizes),
             "the matrix engine expects the shapes [..., m, k], [..., k, n] and [..., m, n]");
    } else {
      checkProgramOf(job);
    }
  }

  static bool isProduct(std::vector<FormulaId> lhs, std::vector<FormulaId> rhs,
                        const std::vector<FormulaId> &result) {
    if (result.size() < 2 || lhs.size() != result.size() || rhs.size() != result.size() ||
        lhs.back() != rhs.end()[-2])
      return false;
    lhs.back() = result.back();
    rhs.end()[-2] = result.end()[-2];
    return lhs == result && rhs == result;
  }

  void checkProgramOf(const Job &job) const {
    expect(!job.tensors.empty() && job.tensors.size() <= maxTensors, "expects a kernel of 1 to ",
           maxTensors, " tensors, but one has ", job.tensors.size());
    expectPosition(job.program, image_.programs.size(), "program");
    for (const Instruction &instruction : image_.programs[job.program].instructions) {
      if (instruction.namesSize())
        expectPosition(instruction.immediate, job.sizes.size(), "size");
      if (!instruction.accessesMemory())
        continue;
      expectPosition(instruction.tensor, job.tensors.size(), "tensor");
      expect(instruction.type == job.tensors[instruction.tensor].dtype,
             "a program accesses a tensor as another dtype");
      expect(instruction.hasResult() || instruction.tensor + 1U == job.tensors.size(),
             "a program stores to a tensor that is not its last");
    }
  }

  const Image &image_;
  const Recipe &recipe_;
};

} // namespace

void validate(const Image &image) {
  for (const VectorProgram &program : image.programs)
    validate(program);
  for (const Recipe &recipe : image.recipes)
    RecipeValidator(image, recipe).run();
}

} // namespace atenc::runtime::hpu
