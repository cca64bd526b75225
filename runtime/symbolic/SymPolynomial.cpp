#include "runtime/symbolic/SymPolynomial.h"

#include <algorithm>
#include <numeric>

namespace atenc {

using namespace sym;

namespace {

// Far above what a model needs, and low enough that no input exhausts the stack or the memory.
constexpr std::size_t maxTerms = 4096;
constexpr std::size_t maxProducts = 16 * maxTerms;
constexpr std::size_t maxDegree = 64;
constexpr std::size_t maxDepth = 200;
constexpr std::size_t maxAtoms = 100000;

void checkLimit(std::size_t count, std::size_t limit, const char *what) {
  if (count > limit)
    fail(StatusCode::InvalidArgument, "a symbolic integer is too complex: expected at most ", limit,
         " ", what, ", but it has ", count);
}

template <typename T>
int order(const T &lhs, const T &rhs) {
  return lhs < rhs ? -1 : static_cast<int>(rhs < lhs);
}

std::size_t mix(std::size_t seed, std::uint64_t value) {
  std::uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15;
  return product ^ (product >> 29);
}

bool factorBefore(const Factor &lhs, const Factor &rhs) { return compareAtoms(*lhs, *rhs) < 0; }

int compareMonomials(const Term &lhs, const Term &rhs) {
  if (int result = order(rhs.factors.size(), lhs.factors.size()))
    return result;
  for (std::size_t i = 0; i < lhs.factors.size(); ++i)
    if (int result = compareAtoms(*lhs.factors[i], *rhs.factors[i]))
      return result;
  return 0;
}

bool termBefore(const Term &lhs, const Term &rhs) { return compareMonomials(lhs, rhs) < 0; }

bool sameTerm(const Term &lhs, const Term &rhs) {
  return lhs.coefficient == rhs.coefficient &&
         std::ranges::equal(lhs.factors, rhs.factors,
                            [](const Factor &a, const Factor &b) { return sameAtom(*a, *b); });
}

Term multiplyTerms(const Term &lhs, const Term &rhs) {
  Term product{narrow(Wide(lhs.coefficient) * rhs.coefficient)};
  std::size_t degree = lhs.factors.size() + rhs.factors.size();
  checkLimit(degree, maxDegree, "factors in a term");
  product.factors.reserve(degree);
  std::ranges::merge(lhs.factors, rhs.factors, std::back_inserter(product.factors), factorBefore);
  return product;
}

std::optional<Term> divideTerms(const Term &lhs, const Term &rhs) {
  if (Wide(lhs.coefficient) % rhs.coefficient != 0 ||
      !std::ranges::includes(lhs.factors, rhs.factors, factorBefore))
    return std::nullopt;
  Term quotient{narrow(Wide(lhs.coefficient) / rhs.coefficient)};
  std::ranges::set_difference(lhs.factors, rhs.factors, std::back_inserter(quotient.factors),
                              factorBefore);
  return quotient;
}

/// Rounds down, unless the divisor is so large that the offset left over might overflow a sum.
Wide wholePart(Wide offset, std::int64_t divisor) {
  bool huge = divisor > std::numeric_limits<std::int32_t>::max();
  return huge ? offset / divisor : floorQuotient(offset, divisor);
}

Division divideByTerm(const SymInt &dividend, const Term &divisor) {
  PolynomialBuilder quotient;
  std::vector<Term> rest;
  for (const Term &term : dividend.terms()) {
    if (std::optional<Term> multiple = divideTerms(term, divisor))
      quotient.add(*std::move(multiple));
    else
      rest.push_back(term);
  }
  Wide whole = divisor.factors.empty() ? wholePart(dividend.offset(), divisor.coefficient) : 0;
  quotient.add(narrow(whole));
  std::int64_t offset = narrow(dividend.offset() - whole * divisor.coefficient);
  return {std::move(quotient).build(), PolynomialBuilder::fromSorted(std::move(rest), offset)};
}

std::uint64_t magnitude(std::int64_t value) {
  return static_cast<std::uint64_t>(value < 0 ? -Wide(value) : Wide(value));
}

} // namespace

void PolynomialBuilder::add(Term term) {
  if (term.factors.empty())
    offset_ = narrow(Wide(offset_) + term.coefficient);
  else if (term.coefficient != 0)
    terms_.push_back(std::move(term));
  checkLimit(terms_.size(), maxProducts, "products");
}

void PolynomialBuilder::add(const SymInt &value) {
  for (const Term &term : value.terms())
    add(term);
  add(Term{value.offset()});
}

SymInt PolynomialBuilder::build() && {
  std::ranges::sort(terms_, termBefore);
  auto kept = terms_.begin();
  for (auto term = terms_.begin(); term != terms_.end();) {
    auto first = term;
    Wide coefficient = term->coefficient;
    for (++term; term != terms_.end() && compareMonomials(*first, *term) == 0; ++term)
      coefficient += term->coefficient;
    first->coefficient = narrow(coefficient);
    if (coefficient != 0)
      std::iter_swap(kept++, first);
  }
  terms_.erase(kept, terms_.end());
  return fromSorted(std::move(terms_), offset_);
}

SymInt PolynomialBuilder::fromSorted(std::vector<Term> terms, std::int64_t offset) {
  checkLimit(terms.size(), maxTerms, "terms");
  SymInt value = offset;
  if (!terms.empty())
    value.terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
  return value;
}

SymInt PolynomialBuilder::withOffset(SymInt value, std::int64_t offset) {
  value.constant_ = offset;
  return value;
}

std::size_t SymInt::hash() const {
  std::size_t result = mix(1, constant_);
  for (const Term &term : terms()) {
    result = mix(result, term.coefficient);
    for (const Factor &factor : term.factors)
      result = mix(result, nodeOf(*factor).hash);
  }
  return result;
}

bool operator==(const SymInt &lhs, const SymInt &rhs) {
  return lhs.constant_ == rhs.constant_ &&
         (lhs.terms_ == rhs.terms_ || std::ranges::equal(lhs.terms(), rhs.terms(), sameTerm));
}

int compare(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.terms_ != rhs.terms_) {
    std::span<const Term> left = lhs.terms(), right = rhs.terms();
    if (int result = order(right.size(), left.size()))
      return result;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (int result = compareMonomials(left[i], right[i]))
        return result;
      if (int result = order(left[i].coefficient, right[i].coefficient))
        return result;
    }
  }
  return order(lhs.constant_, rhs.constant_);
}

SymInt operator*(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.isConstant())
    return add(0, rhs, lhs.offset());
  if (rhs.isConstant())
    return add(0, lhs, rhs.offset());
  PolynomialBuilder product;
  for (const Term &left : lhs.terms()) {
    for (const Term &right : rhs.terms())
      product.add(multiplyTerms(left, right));
    if (rhs.offset() != 0)
      product.add(multiplyTerms(left, Term{rhs.offset()}));
  }
  product.add(add(0, rhs, lhs.offset()));
  return std::move(product).build();
}

SymInt sym::makeAtom(Node node) {
  if (!isNamed(node) && node.range.min >= node.range.max)
    return node.range.min;
  node.size = 1;
  for (const SymInt *argument : {&node.lhs, &node.rhs})
    for (const Term &term : argument->terms())
      for (const Factor &factor : term.factors) {
        node.depth = std::max(node.depth, nodeOf(*factor).depth + 1);
        node.size += nodeOf(*factor).size;
      }
  checkLimit(node.depth, maxDepth, "levels of nesting");
  checkLimit(node.size, maxAtoms, "atoms");
  node.hash = mix(mix(node.lhs.hash(), static_cast<std::uint64_t>(node.kind)), node.rhs.hash());
  for (char letter : node.name)
    node.hash = mix(node.hash, static_cast<unsigned char>(letter));
  return valueOf(std::make_shared<const Node>(std::move(node)));
}

SymInt sym::makeAtom(Atom::Kind kind, SymInt lhs, SymInt rhs, Range range) {
  return makeAtom(Node{{kind, {}, std::move(lhs), std::move(rhs), range}});
}

SymInt sym::valueOf(const Factor &factor) { return valueOf(Term{1, {factor}}); }

SymInt sym::valueOf(Term term) {
  if (term.factors.empty() || term.coefficient == 0)
    return term.coefficient;
  std::vector<Term> terms;
  terms.push_back(std::move(term));
  return PolynomialBuilder::fromSorted(std::move(terms), 0);
}

int sym::compareAtoms(const Atom &lhs, const Atom &rhs) {
  if (&lhs == &rhs)
    return 0;
  if (int result = order(isNamed(rhs), isNamed(lhs)))
    return result;
  if (int result = lhs.name.compare(rhs.name))
    return result;
  if (int result = order(lhs.kind, rhs.kind))
    return result;
  if (lhs.kind == Atom::Kind::Symbol)
    return order(std::pair(lhs.range.min, lhs.range.max), std::pair(rhs.range.min, rhs.range.max));
  if (int result = compare(lhs.lhs, rhs.lhs))
    return result;
  return compare(lhs.rhs, rhs.rhs);
}

bool sym::sameAtom(const Atom &lhs, const Atom &rhs) {
  return nodeOf(lhs).hash == nodeOf(rhs).hash && compareAtoms(lhs, rhs) == 0;
}

std::vector<Factor> sym::atomsOf(const SymInt &value) {
  std::vector<Factor> atoms;
  for (const Term &term : value.terms())
    for (const Factor &factor : term.factors)
      if (std::ranges::none_of(atoms, [&](const Factor &seen) { return sameAtom(*seen, *factor); }))
        atoms.push_back(factor);
  return atoms;
}

bool sym::containsTerms(const SymInt &whole, const SymInt &part) {
  return std::ranges::all_of(part.terms(), [&](const Term &term) {
    auto found = std::ranges::lower_bound(whole.terms(), term, termBefore);
    return found != whole.terms().end() && sameTerm(*found, term);
  });
}

std::int64_t sym::narrow(Wide value) {
  if (!fits(value))
    fail(StatusCode::InvalidArgument, "integer overflow: a size or an index must fit in 64 bits");
  return static_cast<std::int64_t>(value);
}

Wide sym::floorQuotient(Wide lhs, Wide rhs) {
  Wide quotient = lhs / rhs;
  return quotient * rhs != lhs && (lhs < 0) != (rhs < 0) ? quotient - 1 : quotient;
}

SymInt sym::add(const SymInt &lhs, const SymInt &rhs, std::int64_t scale) {
  std::int64_t offset = narrow(lhs.offset() + Wide(scale) * rhs.offset());
  if (rhs.isConstant() || scale == 0)
    return PolynomialBuilder::withOffset(lhs, offset);
  if (lhs.isConstant() && scale == 1)
    return PolynomialBuilder::withOffset(rhs, offset);
  std::vector<Term> terms;
  terms.reserve(lhs.terms().size() + rhs.terms().size());
  auto left = lhs.terms().begin(), end = lhs.terms().end();
  for (const Term &right : rhs.terms()) {
    Wide coefficient = Wide(scale) * right.coefficient;
    for (int side = -1; left != end && side < 0;) {
      side = compareMonomials(*left, right);
      if (side < 0)
        terms.push_back(*left++);
      else if (side == 0)
        coefficient += (left++)->coefficient;
    }
    if (coefficient != 0)
      terms.push_back({narrow(coefficient), right.factors});
  }
  terms.insert(terms.end(), left, end);
  return PolynomialBuilder::fromSorted(std::move(terms), offset);
}

Division sym::divide(const SymInt &dividend, const SymInt &divisor) {
  if (divisor.isConstant())
    return divideByTerm(dividend, Term{divisor.offset()});
  const Term &leading = divisor.terms().front();
  if (divisor.terms().size() == 1 && divisor.offset() == 0)
    return divideByTerm(dividend, leading);
  Division division{0, dividend};
  for (std::size_t steps = 0;; ++steps) {
    checkLimit(steps, maxTerms, "terms");
    std::optional<Term> multiple;
    for (const Term &term : division.rest.terms()) {
      multiple = divideTerms(term, leading);
      if (multiple)
        break;
    }
    if (!multiple)
      return division;
    SymInt step = valueOf(*std::move(multiple));
    division = {add(division.quotient, step), subtract(division.rest, step * divisor)};
  }
}

std::optional<SymInt> sym::divideExactly(const SymInt &dividend, const SymInt &divisor) {
  Division division = divide(dividend, divisor);
  return division.rest == 0 ? std::optional(std::move(division.quotient)) : std::nullopt;
}

Division sym::factorOut(const SymInt &value, const Atom &atom) {
  std::vector<Term> multiples, rest;
  std::int64_t alone = 0;
  for (const Term &term : value.terms()) {
    auto found =
        std::ranges::find_if(term.factors, [&](const Factor &f) { return sameAtom(*f, atom); });
    if (found == term.factors.end()) {
      rest.push_back(term);
    } else if (term.factors.size() == 1) {
      alone = term.coefficient;
    } else {
      std::vector<Factor> &others = multiples.emplace_back(term).factors;
      others.erase(others.begin() + (found - term.factors.begin()));
    }
  }
  return {PolynomialBuilder::fromSorted(std::move(multiples), alone),
          PolynomialBuilder::fromSorted(std::move(rest), value.offset())};
}

Term sym::commonFactor(const Term &lhs, const Term &rhs) {
  Term common{narrow(std::gcd(magnitude(lhs.coefficient), magnitude(rhs.coefficient)))};
  std::ranges::set_intersection(lhs.factors, rhs.factors, std::back_inserter(common.factors),
                                factorBefore);
  return common;
}

Term sym::contentOf(const SymInt &value) {
  Term content = value.offset() != 0 ? Term{value.offset()} : value.terms().front();
  content.coefficient = narrow(magnitude(content.coefficient));
  for (const Term &term : value.terms())
    content = commonFactor(content, term);
  return content;
}

} // namespace atenc
