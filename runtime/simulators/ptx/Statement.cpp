#include "runtime/simulators/ptx/Statement.h"

#include <algorithm>
#include <bit>

namespace atenc::runtime::cuda::emulator {

std::optional<Type> Type::named(std::string_view name) {
  using enum Kind;
  static const std::unordered_map<std::string_view, Type> types{
      {"b8", {Bits, 1}},       {"b16", {Bits, 2}},          {"b32", {Bits, 4}},
      {"b64", {Bits, 8}},      {"u8", {Unsigned, 1}},       {"u16", {Unsigned, 2}},
      {"u32", {Unsigned, 4}},  {"u64", {Unsigned, 8}},      {"s8", {Signed, 1}},
      {"s16", {Signed, 2}},    {"s32", {Signed, 4}},        {"s64", {Signed, 8}},
      {"f16", {Float, 2}},     {"bf16", {BFloat, 2}},       {"f32", {Float, 4}},
      {"f64", {Float, 8}},     {"f16x2", {Float, 4, true}}, {"bf16x2", {BFloat, 4, true}},
      {"pred", {Predicate, 4}}};
  auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Operand KernelBuilder::newRegister(bool isWide, std::uint32_t count) {
  registerCount_ += count;
  return {registerCount_ - count, Operand::Bank::Register, isWide};
}

Operand KernelBuilder::constant(std::uint64_t bits, bool isWide) {
  if (!isWide)
    bits = static_cast<std::uint32_t>(bits) * 0x1'0000'0001ULL;
  Operand &operand = constants_[{bits, isWide}];
  if (!operand) {
    operand = {static_cast<std::uint32_t>(kernel.constants.size() * 8), Operand::Bank::Constant,
               isWide};
    kernel.constants.insert(kernel.constants.end(), operand.bytes() / 8, bits);
  }
  return operand;
}

std::uint64_t KernelBuilder::newLabel() {
  labelPositions_.push_back(0);
  return labelPositions_.size() - 1;
}

void KernelBuilder::place(std::uint64_t label) { labelPositions_[label] = kernel.code.size(); }

void KernelBuilder::aimAt(std::uint64_t label) {
  kernel.code.back().immediate = static_cast<std::int64_t>(label);
  branches_.push_back(kernel.code.size() - 1);
}

void KernelBuilder::finish() {
  std::vector<bool> leaders(kernel.code.size());
  for (std::size_t branch : branches_) {
    std::int64_t &target = kernel.code[branch].immediate;
    target = static_cast<std::int64_t>(labelPositions_[target]);
    leaders[target] = true;
  }
  placeRegisters(kernel, registerCount_, leaders);
}

Statement::Statement(KernelBuilder &builder, const Cursor &cursor, std::string_view text,
                     const Term &guard)
    : builder(builder), guard(guard), cursor_(cursor), text_(text),
      name_(text.substr(0, text.find('.'))) {
  for (std::size_t dot = name_.size(); dot < text.size();) {
    std::size_t end = std::min(text.find('.', dot + 1), text.size());
    modifiers_.push_back(text.substr(dot + 1, end - dot - 1));
    dot = end;
  }
}

bool Statement::has(std::string_view modifier) const {
  return std::ranges::count(modifiers_, modifier) > 0;
}

bool Statement::take(std::string_view modifier) { return takeOneOf({modifier}).has_value(); }

std::optional<std::size_t> Statement::takeOneOf(std::initializer_list<std::string_view> choices) {
  auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end())
    return std::nullopt;
  std::size_t choice = std::ranges::find(choices, *found) - choices.begin();
  modifiers_.erase(found);
  return choice;
}

std::size_t Statement::takeChoice(std::initializer_list<std::string_view> choices) {
  std::optional<std::size_t> choice = takeOneOf(choices);
  if (!choice)
    refuse();
  return *choice;
}

Type Statement::takeType() {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier)
    if (std::optional<Type> type = Type::named(*modifier)) {
      modifiers_.erase(modifier);
      return *type;
    }
  refuse();
}

bool Statement::hasFloatType() const {
  return !modifiers_.empty() && Type::named(modifiers_.back()).value_or(b32).isFloat();
}

void Statement::finish() const {
  if (!modifiers_.empty())
    refuse();
}

void Statement::refuse() const { cursor_.refuse("unsupported instruction '", text_, "'"); }

const Argument &Statement::argument(std::size_t position) const {
  if (position >= arguments.size())
    cursor_.refuse("'", text_, "' expects more than ", arguments.size(), " operands");
  return arguments[position];
}

Operand Statement::operandOf(const Term &term, Type type) {
  std::uint64_t bits = term.value.bits;
  switch (term.kind) {
  case Term::Kind::Register:
    return term.isNegated ? negate(*this, term.operand) : term.operand;
  case Term::Kind::Special:
    return readSpecial(*this, bits);
  case Term::Kind::Literal:
    if (type.kind == Type::Kind::Predicate)
      bits = bits ? allLanes : 0;
    else if (term.value.floatBytes == 8 && type.bytes == 4)
      bits = std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
    else if (term.value.floatBytes == 4 && type.bytes == 8)
      bits = std::bit_cast<std::uint64_t>(double{std::bit_cast<float>(std::uint32_t(bits))});
    return constant(bits, type);
  case Term::Kind::Variable:
    return constant(bits, type);
  case Term::Kind::Sink:
  case Term::Kind::Label:
    break;
  }
  cursor_.refuse("'", text_, "' expects a value, but there is a label or '_'");
}

Operand Statement::source(const Term &term, Type type) {
  Operand operand = operandOf(term, type);
  if (operand.isWide != type.isWide())
    cursor_.refuse("an operand of '", text_, "' has the wrong size");
  return operand;
}

Operand Statement::result(const Term &term, Type type, bool mayBeWider) {
  if (term.kind == Term::Kind::Sink)
    return builder.newRegister(type.isWide());
  bool fits = term.operand.isWide == type.isWide() || (mayBeWider && term.operand.isWide);
  if (term.kind != Term::Kind::Register || !fits)
    cursor_.refuse("the result of '", text_, "' is not a register of its size");
  return term.operand;
}

Instruction &Statement::emitList(Handler handler, std::span<const Operand> results,
                                 std::span<const Operand> sources) {
  Instruction &instruction = builder.kernel.code.emplace_back();
  if (!handler || results.size() + sources.size() > instruction.operands.size())
    refuse();
  instruction.run = handler;
  instruction.guard = guard.operand;
  instruction.guardIsNegated = guard.isNegated;
  instruction.line = cursor_.line();
  instruction.resultCount = results.size();
  std::ranges::copy(sources, std::ranges::copy(results, instruction.operands.begin()).out);
  return instruction;
}

Operand Statement::compute(Handler handler, Type type, std::initializer_list<Operand> sources) {
  Operand value = builder.newRegister(type.isWide());
  emit(handler, value, sources);
  return value;
}

void Statement::deliver(Operand value, Operand result) {
  Operand &last = builder.kernel.code.back().operands[0];
  assert(last.position == value.position && last.isWide == result.isWide);
  last = result;
}

} // namespace atenc::runtime::cuda::emulator
