#include "runtime/symbolic/SymInt.h"

#include "runtime/symbolic/SymBounds.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <ostream>
#include <unordered_map>
#include <utility>

namespace atenc {

using namespace sym;
using Kind = Atom::Kind;

namespace {

struct Function {
  Kind kind;
  std::string_view name;
  SymInt (*apply)(const SymInt &, const SymInt &);
};

constexpr std::array<Function, 6> functions{{{Kind::FloorDiv, "floordiv", floorDiv},
                                             {Kind::Mod, "mod", mod},
                                             {Kind::Min, "min", min},
                                             {Kind::Max, "max", max},
                                             {Kind::Equal, "eq", eq},
                                             {Kind::LessEqual, "le", le}}};

const Function &functionOf(const Atom &atom) {
  assert(!isNamed(atom));
  return *std::ranges::find(functions, atom.kind, &Function::kind);
}

void collectSymbols(const SymInt &value, std::vector<Factor> &symbols) {
  for (const Term &term : value.terms())
    for (const Factor &factor : term.factors) {
      if (!isNamed(*factor)) {
        collectSymbols(factor->lhs, symbols);
        collectSymbols(factor->rhs, symbols);
      } else if (std::ranges::none_of(symbols,
                                      [&](const Factor &f) { return sameAtom(*f, *factor); })) {
        symbols.push_back(factor);
      }
    }
}

bool atomDependsOn(const Atom &atom, std::string_view name) {
  return isNamed(atom) ? atom.name == name : atom.lhs.dependsOn(name) || atom.rhs.dependsOn(name);
}

/// One call of `substitute`. Its methods return `nullopt` for a value that is unchanged.
class Substitution {
public:
  explicit Substitution(const std::function<std::optional<SymInt>(const Atom &)> &replacement)
      : replacement_(replacement) {}

  std::optional<SymInt> rewrite(const SymInt &value) {
    auto changes = [&](const Term &term) {
      return std::ranges::any_of(term.factors,
                                 [&](const Factor &f) { return lookUp(*f).has_value(); });
    };
    if (std::ranges::none_of(value.terms(), changes))
      return std::nullopt;
    PolynomialBuilder sum;
    sum.add(value.offset());
    for (const Term &term : value.terms()) {
      Term kept{term.coefficient};
      SymInt replaced = 1;
      for (const Factor &factor : term.factors) {
        if (const std::optional<SymInt> &result = lookUp(*factor))
          replaced *= *result;
        else
          kept.factors.push_back(factor);
      }
      sum.add(replaced * valueOf(std::move(kept)));
    }
    return recombine(std::move(sum).build());
  }

private:
  const std::optional<SymInt> &lookUp(const Atom &atom) {
    if (auto known = results_.find(&atom); known != results_.end())
      return known->second;
    return results_.emplace(&atom, rewrite(atom)).first->second;
  }

  std::optional<SymInt> rewrite(const Atom &atom) {
    if (isNamed(atom))
      if (std::optional<SymInt> result = replacement_(atom))
        return result;
    std::optional<SymInt> lhs = rewrite(atom.lhs), rhs = rewrite(atom.rhs);
    if (!lhs && !rhs)
      return std::nullopt;
    if (atom.kind == Kind::Index)
      return SymInt::index(atom.name, lhs.value_or(atom.lhs));
    return functionOf(atom).apply(lhs.value_or(atom.lhs), rhs.value_or(atom.rhs));
  }

  const std::function<std::optional<SymInt>(const Atom &)> &replacement_;
  std::unordered_map<const Atom *, std::optional<SymInt>> results_;
};

std::int64_t evaluateAtom(const Atom &atom,
                          const std::function<std::int64_t(const Atom &)> &valueOf) {
  if (isNamed(atom))
    return valueOf(atom);
  return functionOf(atom).apply(atom.lhs.evaluate(valueOf), atom.rhs.evaluate(valueOf)).offset();
}

struct Printer {
  const std::function<void(std::string_view)> &text;
  const std::function<void(const Atom &)> &symbol;
  bool first = true;

  void printTerm(const Term &term) {
    // INT64_MIN cannot be negated, so it is not printed as a subtraction.
    bool minus = term.coefficient < 0 && term.coefficient != Range::minusInfinity;
    if (!first)
      text(minus ? " - " : " + ");
    else if (minus)
      text("-");
    first = false;
    std::int64_t number = minus ? -term.coefficient : term.coefficient;
    bool started = number != 1 || term.factors.empty();
    if (started)
      text(std::to_string(number));
    for (const Factor &factor : term.factors) {
      if (std::exchange(started, true))
        text(" * ");
      printAtom(*factor);
    }
  }

  void printAtom(const Atom &atom) const {
    if (isNamed(atom)) {
      symbol(atom);
      return;
    }
    text(functionOf(atom).name);
    text("(");
    atom.lhs.print(text, symbol);
    text(", ");
    atom.rhs.print(text, symbol);
    text(")");
  }
};

} // namespace

SymInt SymInt::symbol(std::string name, Range range) {
  if (range.min > range.max)
    fail(StatusCode::InvalidArgument, "expected the range of '", name,
         "' to hold a value, but it is [", range.min, ", ", range.max, "]");
  return makeAtom(Node{{Kind::Symbol, std::move(name), 0, 0, range}});
}

SymInt SymInt::index(std::string name, SymInt extent) {
  if (extent == 1)
    return 0;
  // The bounds of an empty loop's index would contradict each other.
  SymInt last = intervalOf(extent).max < 1 ? 0 : extent - 1;
  Node node{{Kind::Index, std::move(name), std::move(extent), 0, {0, intervalOf(last).max}}};
  node.upper = std::move(last);
  return makeAtom(std::move(node));
}

std::span<const Term> SymInt::terms() const {
  return terms_ ? std::span<const Term>(*terms_) : std::span<const Term>();
}

const Atom *SymInt::atom() const {
  if (constant_ != 0 || terms().size() != 1)
    return nullptr;
  const Term &term = terms_->front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

std::vector<SymInt> SymInt::symbols() const {
  std::vector<Factor> atoms;
  collectSymbols(*this, atoms);
  std::ranges::sort(atoms,
                    [](const Factor &a, const Factor &b) { return compareAtoms(*a, *b) < 0; });
  std::vector<SymInt> symbols;
  symbols.reserve(atoms.size());
  for (const Factor &atom : atoms)
    symbols.push_back(valueOf(atom));
  return symbols;
}

bool SymInt::dependsOn(std::string_view name) const {
  return std::ranges::any_of(terms(), [&](const Term &term) {
    return std::ranges::any_of(term.factors,
                               [&](const Factor &f) { return atomDependsOn(*f, name); });
  });
}

std::optional<SymInt> SymInt::strideOf(std::string_view name) const {
  PolynomialBuilder stride;
  for (const Term &term : terms()) {
    Term cofactor{term.coefficient};
    bool found = false;
    for (const Factor &factor : term.factors) {
      if (!atomDependsOn(*factor, name))
        cofactor.factors.push_back(factor);
      else if (!isNamed(*factor) || std::exchange(found, true))
        return std::nullopt;
    }
    if (found)
      stride.add(std::move(cofactor));
  }
  return std::move(stride).build();
}

SymInt
SymInt::substitute(const std::function<std::optional<SymInt>(const Atom &)> &replacement) const {
  return Substitution(replacement).rewrite(*this).value_or(*this);
}

SymInt SymInt::substitute(std::string_view name, const SymInt &replacement) const {
  return substitute([&](const Atom &atom) {
    return atom.name == name ? std::optional(replacement) : std::nullopt;
  });
}

std::int64_t SymInt::evaluate(const std::function<std::int64_t(const Atom &)> &valueOf) const {
  Wide sum = constant_;
  for (const Term &term : terms()) {
    std::int64_t product = term.coefficient;
    for (const Factor &factor : term.factors)
      product = narrow(Wide(product) * evaluateAtom(*factor, valueOf));
    sum += product;
  }
  return narrow(sum);
}

void SymInt::print(const std::function<void(std::string_view)> &text,
                   const std::function<void(const Atom &)> &symbol) const {
  // What is added comes before what is subtracted: `s - i - 1` and `7 - i`.
  Printer printer{text, symbol};
  for (const Term &term : terms())
    if (term.coefficient > 0)
      printer.printTerm(term);
  bool offsetLeads = isConstant() || (printer.first && constant_ > 0);
  if (offsetLeads)
    printer.printTerm({constant_});
  for (const Term &term : terms())
    if (term.coefficient < 0)
      printer.printTerm(term);
  if (!offsetLeads && constant_ != 0)
    printer.printTerm({constant_});
}

std::string SymInt::str() const {
  std::string result;
  print([&](std::string_view text) { result += text; },
        [&](const Atom &atom) { result += atom.name; });
  return result;
}

SymInt operator+(const SymInt &lhs, const SymInt &rhs) {
  return lhs.isConstant() || rhs.isConstant() ? add(lhs, rhs) : recombine(add(lhs, rhs));
}

SymInt operator-(const SymInt &lhs, const SymInt &rhs) {
  return lhs.isConstant() || rhs.isConstant() ? subtract(lhs, rhs) : recombine(subtract(lhs, rhs));
}

SymInt operator-(const SymInt &value) { return subtract(0, value); }

std::optional<SymInt> applyFunction(std::string_view name, const SymInt &lhs, const SymInt &rhs) {
  const auto *function = std::ranges::find(functions, name, &Function::name);
  if (function == functions.end())
    return std::nullopt;
  return function->apply(lhs, rhs);
}

std::ostream &operator<<(std::ostream &stream, const SymInt &value) {
  return stream << value.str();
}

} // namespace atenc
