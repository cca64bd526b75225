#include "lib/targets/cuda/emit/Assumptions.h"

#include "runtime/base/Error.h"

namespace atenc::cuda {

/// The limit for 32-bit indices. It leaves headroom, as the last blocks' threads index past the
/// end.
static constexpr int64_t narrowLimit = (int64_t{1} << 31) - (1 << 26);

static bool isNamed(const Atom &atom) { return !atom.name.empty(); }

Assumptions::Assumptions(const Shape &extents, std::vector<SymInt> sizes, Speculation speculation)
    : extents_(extents), sizes_(std::move(sizes)), speculation_(speculation) {
  isNarrow_ = llvm::all_of(extents, [&](const SymInt &extent) { return assumeSmall(extent); });
  if (!isNarrow_)
    bounds_.clear();
}

bool Assumptions::assumeSmall(const SymInt &bound) {
  Range range = bound.range();
  if (range.max <= narrowLimit)
    return true;
  if (!speculation_.onNarrowness || range.min > narrowLimit)
    return false;
  if (llvm::none_of(bounds_, [&](const SymInt &known) { return le(bound, known).isTrue(); }))
    bounds_.push_back(bound);
  return true;
}

/// A bound on `|expression|` in terms of the extents. Empty if it uses a symbol that occurs in no
/// extent: that is a Python int, which could be large enough to overflow the bound itself.
std::optional<SymInt> Assumptions::magnitudeOf(const SymInt &expression) const {
  auto ofAtom = [&](const Atom &atom) -> std::optional<SymInt> {
    if (atom.range.min >= -1 && atom.range.max <= 1)
      return 1;
    if (atom.kind == Atom::Kind::Index)
      return atom.lhs - 1;
    if (atom.kind == Atom::Kind::Symbol) {
      bool isExtent =
          llvm::any_of(extents_, [&](const SymInt &extent) { return extent.dependsOn(atom.name); });
      return isExtent && atom.range.min >= 0 ? std::optional(SymInt::symbol(atom.name, atom.range))
                                             : std::nullopt;
    }
    if (atom.kind == Atom::Kind::FloorDiv || atom.kind == Atom::Kind::Mod)
      return magnitudeOf(atom.kind == Atom::Kind::Mod ? atom.rhs : atom.lhs);
    std::optional<SymInt> lhs = magnitudeOf(atom.lhs), rhs = magnitudeOf(atom.rhs);
    return lhs && rhs ? std::optional(max(*lhs, *rhs)) : std::nullopt;
  };
  SymInt sum = max(expression.offset(), -SymInt(expression.offset()));
  for (const Term &term : expression.terms()) {
    SymInt product = max(term.coefficient, -SymInt(term.coefficient));
    for (const auto &factor : term.factors) {
      std::optional<SymInt> magnitude = ofAtom(*factor);
      if (!magnitude)
        return std::nullopt;
      product *= *magnitude;
    }
    sum += product;
  }
  return sum;
}

bool Assumptions::assumeNarrowParts(const SymInt &expression) {
  return isNarrow_ && llvm::all_of(expression.terms(), [&](const Term &term) {
           return llvm::all_of(term.factors, [&](const auto &atom) {
             return isNamed(*atom) || (assumeNarrow(atom->lhs) && assumeNarrow(atom->rhs));
           });
         });
}

bool Assumptions::assumeNarrow(const SymInt &expression) {
  if (!assumeNarrowParts(expression))
    return false;
  if (Range range = expression.range(); range.min >= -narrowLimit && range.max <= narrowLimit)
    return true;
  // A bound that overflows is not small.
  Result<std::optional<SymInt>> magnitude = guarded([&] { return magnitudeOf(expression); });
  return magnitude && *magnitude && assumeSmall(**magnitude);
}

bool Assumptions::isSize(const Atom &atom) const {
  if (isNamed(atom))
    return llvm::any_of(sizes_, [&](const SymInt &size) { return size.dependsOn(atom.name); });
  return llvm::all_of(std::array{atom.lhs, atom.rhs}, [&](const SymInt &argument) {
    return llvm::all_of(argument.symbols(),
                        [&](const SymInt &symbol) { return isSize(*symbol.atom()); });
  });
}

static SymInt valueOf(const Atom &atom) {
  using enum Atom::Kind;
  switch (atom.kind) {
  case Symbol:
    return SymInt::symbol(atom.name, atom.range);
  case Index:
    return SymInt::index(atom.name, atom.lhs);
  case FloorDiv:
    return floorDiv(atom.lhs, atom.rhs);
  case Mod:
    return mod(atom.lhs, atom.rhs);
  case Min:
    return min(atom.lhs, atom.rhs);
  case Max:
    return max(atom.lhs, atom.rhs);
  case Equal:
    return eq(atom.lhs, atom.rhs);
  case LessEqual:
    return le(atom.lhs, atom.rhs);
  }
  llvm_unreachable("unknown kind of atom");
}

/// Whether `atom` never divides by zero, so that the host can evaluate it even for an empty launch.
static bool cannotFail(const Atom &atom) {
  bool divides = atom.kind == Atom::Kind::FloorDiv || atom.kind == Atom::Kind::Mod;
  return (!divides || atom.rhs.range().min > 0) &&
         llvm::all_of(std::array{atom.lhs, atom.rhs}, [](const SymInt &argument) {
           return llvm::all_of(argument.terms(), [](const Term &term) {
             return llvm::all_of(term.factors, [](const auto &part) { return cannotFail(*part); });
           });
         });
}

bool Assumptions::assumeMultiple(const SymInt &expression, int64_t divisor) {
  // Group the terms by their factors that vary within a launch, as (factors, stride) pairs.
  std::vector<std::pair<SymInt, SymInt>> strides{{1, expression.offset()}};
  for (const Term &term : expression.terms()) {
    SymInt varying = 1, stride = term.coefficient;
    for (const auto &factor : term.factors)
      (isSize(*factor) && cannotFail(*factor) ? stride : varying) *= valueOf(*factor);
    auto known = llvm::find_if(strides, [&](const auto &entry) { return entry.first == varying; });
    if (known == strides.end())
      strides.emplace_back(varying, stride);
    else
      known->second += stride;
  }

  Shape remainders = remainders_;
  for (const SymInt &stride : llvm::make_second_range(strides)) {
    SymInt remainder = mod(stride, divisor);
    if (remainder == 0)
      continue;
    // Two strides whose difference is a known non-multiple of `divisor` cannot both be multiples.
    if (!speculation_.onAlignment || eq(remainder, 0).isFalse() ||
        llvm::any_of(remainders, [&](const SymInt &known) {
          const Atom *atom = known.atom();
          return atom && atom->rhs == divisor && mod(atom->lhs - stride, divisor).isTrue();
        }))
      return false;
    if (!llvm::is_contained(remainders, remainder))
      remainders.push_back(remainder);
  }
  remainders_ = std::move(remainders);
  return true;
}

bool Assumptions::couldBeMultiple(const SymInt &expression, int64_t divisor) const {
  return Assumptions(*this).assumeMultiple(expression, divisor);
}

SymInt Assumptions::condition() const {
  SymInt all = 1;
  for (const SymInt &bound : bounds_)
    all = both(all, le(bound, narrowLimit));
  for (const SymInt &remainder : remainders_)
    all = both(all, eq(remainder, 0));
  return all;
}

} // namespace atenc::cuda
