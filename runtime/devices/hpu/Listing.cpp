#include "runtime/devices/hpu/Recipe.h"

#include "runtime/base/Error.h"
#include "runtime/program/Profile.h"

#include <bit>
#include <iomanip>

namespace atenc::runtime::hpu {
namespace {

void printImmediate(std::ostream &out, const Instruction &instruction) {
  std::int64_t immediate = instruction.immediate;
  if (instruction.namesSize()) {
    if (!instruction.accessesMemory() || instruction.isVector)
      out << (instruction.accessesMemory() ? " stride" : "") << " $" << immediate;
  } else if (factsOf(instruction.opcode).unit == Unit::CrossLane) {
    out << " by " << factsOf(static_cast<Opcode>(immediate)).mnemonic;
  } else if (instruction.namesDType()) {
    out << " from " << nameOf(static_cast<DType>(immediate));
  } else if (instruction.opcode == Opcode::Constant && isFloat(instruction.type)) {
    out << ' ' << std::bit_cast<float>(static_cast<std::uint32_t>(immediate));
  } else if (instruction.opcode == Opcode::Constant || instruction.opcode == Opcode::Check) {
    out << ' ' << immediate;
  }
}

void print(std::ostream &out, const VectorProgram &program) {
  int depth = 1;
  for (const Instruction &instruction : program.instructions) {
    const OpcodeFacts &facts = factsOf(instruction.opcode);
    depth -= instruction.opcode == Opcode::End;
    out << std::setw(2 * depth) << "";
    depth += instruction.opensLoop();
    if (instruction.hasResult())
      out << 'r' << instruction.result << " = ";
    out << (instruction.isVector ? "v." : "") << facts.mnemonic;
    if (!instruction.opensLoop() && instruction.opcode != Opcode::End)
      out << '.' << nameOf(instruction.type);
    if (instruction.accessesMemory())
      out << " t" << +instruction.tensor << ',';
    for (std::size_t i = 0; i < facts.operands; ++i)
      out << (i ? ", r" : " r") << instruction.operands[i];
    printImmediate(out, instruction);
    out << '\n';
  }
}

class RecipePrinter {
public:
  RecipePrinter(std::ostream &out, const Recipe &recipe) : out_(out), recipe_(recipe) {}

  void print(const std::vector<Command> &commands) {
    ++depth_;
    for (const Command &command : commands)
      std::visit([this](const auto &each) { print(each); }, command);
    --depth_;
  }

private:
  std::ostream &line(int extraDepth = 0) {
    return out_ << std::setw(2 * (depth_ + extraDepth)) << "";
  }

  std::string text(FormulaId id) const {
    using Kind = Formula::Kind;
    auto [kind, lhs, rhs] = recipe_.formulas[id];
    switch (kind) {
    case Kind::Constant:
      return concat(lhs);
    case Kind::Size:
      return recipe_.sizeNames[lhs];
    case Kind::Turn:
      return concat("turn", lhs);
    case Kind::Add:
      return concat(text(lhs), " + ", text(rhs));
    case Kind::Mul:
      // Formulas are sums of products, so no factor needs brackets.
      return concat(text(lhs), " * ", text(rhs));
    default:
      constexpr std::array names{"floordiv", "mod", "min", "max", "eq", "le"};
      return concat(names[static_cast<int>(kind) - static_cast<int>(Kind::FloorDiv)], "(",
                    text(lhs), ", ", text(rhs), ")");
    }
  }

  std::string text(const std::vector<FormulaId> &formulas) const {
    std::string list;
    for (FormulaId formula : formulas)
      list += (list.empty() ? "" : ", ") + text(formula);
    return "[" + list + "]";
  }

  void print(const Job &job) {
    line() << nameOf(job.engine);
    if (job.engine == Engine::Tpc)
      out_ << " program" << job.program << " $" << text(job.sizes);
    out_ << "  ; " << labelOf(job.origin) << '\n';
    for (const Descriptor &tensor : job.tensors) {
      std::string base = tensor.base == Descriptor::Base::Argument ? concat("arg", tensor.argument)
                         : tensor.base == Descriptor::Base::Sram   ? "sram"
                                                                   : "workspace";
      line(2) << (&tensor == &job.tensors.back() ? "out " : "in  ") << nameOf(tensor.dtype)
              << text(tensor.sizes) << " strides " << text(tensor.strides) << " at " << base
              << " + " << text(tensor.offset) << '\n';
    }
  }

  void print(const Signal &signal) {
    line() << nameOf(signal.engine) << " signal " << text(signal.object) << '\n';
  }
  void print(const Wait &wait) {
    line() << nameOf(wait.engine) << " wait " << text(wait.object) << '\n';
  }
  void print(const Repeat &repeat) {
    line() << "repeat turn" << depth_ - 1 << " < " << text(repeat.count) << '\n';
    print(repeat.body);
    line() << "end\n";
  }

  std::ostream &out_;
  const Recipe &recipe_;
  int depth_ = 0;
};

} // namespace

std::string listingOf(const Image &image) {
  std::ostringstream out;
  for (std::size_t i = 0; i < image.recipes.size(); ++i) {
    out << "recipe" << i << ":\n";
    RecipePrinter(out, image.recipes[i]).print(image.recipes[i].commands);
    out << '\n';
  }
  for (std::size_t i = 0; i < image.programs.size(); ++i) {
    out << "program" << i << ", " << image.programs[i].lanes << " lanes:\n";
    print(out, image.programs[i]);
    out << '\n';
  }
  return out.str();
}

} // namespace atenc::runtime::hpu
