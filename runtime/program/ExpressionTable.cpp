#include "runtime/program/ExpressionTable.h"

namespace atenc::runtime {

using nlohmann::json;

/// The name that `applyFunction` knows.
static const char *functionName(Atom::Kind kind) {
  switch (kind) {
  case Atom::Kind::FloorDiv:
    return "floordiv";
  case Atom::Kind::Mod:
    return "mod";
  case Atom::Kind::Min:
    return "min";
  case Atom::Kind::Max:
    return "max";
  case Atom::Kind::Equal:
    return "eq";
  case Atom::Kind::LessEqual:
    return "le";
  case Atom::Kind::Symbol:
  case Atom::Kind::Index:
    break;
  }
  fail(StatusCode::Internal, "internal error: a plan holds a loop index");
}

json ExpressionWriter::referenceTo(const SymInt &value) {
  if (value.isConstant())
    return value.offset();
  auto known = sums_.find(value);
  if (known == sums_.end())
    known = sums_.emplace(value, value.atom() ? intern(*value.atom()) : internSum(value)).first;
  return json::array({known->second});
}

std::size_t ExpressionWriter::internSum(const SymInt &value) {
  json terms = json::array();
  for (const Term &term : value.terms()) {
    json product = json::array({term.coefficient});
    for (const std::shared_ptr<const Atom> &factor : term.factors)
      product.push_back(json::array({intern(*factor)}));
    terms.push_back(std::move(product));
  }
  return internJson({{"offset", value.offset()}, {"terms", std::move(terms)}});
}

std::size_t ExpressionWriter::intern(const Atom &atom) {
  if (atom.kind == Atom::Kind::Symbol)
    return internJson({{"symbol", atom.name}, {"min", atom.range.min}, {"max", atom.range.max}});
  return internJson({{"function", functionName(atom.kind)},
                     {"lhs", referenceTo(atom.lhs)},
                     {"rhs", referenceTo(atom.rhs)}});
}

std::size_t ExpressionWriter::internJson(const json &expression) {
  auto [entry, isNew] = positions_.try_emplace(expression.dump(), table_.size());
  if (isNew)
    table_.push_back(expression);
  return entry->second;
}

ExpressionReader::ExpressionReader(const json &table) {
  for (const json &expression : table.get_ref<const json::array_t &>())
    expressions_.push_back(read(expression));
}

SymInt ExpressionReader::resolve(const json &reference) const {
  if (!reference.is_array())
    return reference.get<std::int64_t>();
  std::size_t position = reference.at(0);
  if (position >= expressions_.size())
    refusePlan("expression ", position, " is used before it is defined");
  return expressions_[position];
}

SymInt ExpressionReader::read(const json &expression) const {
  if (expression.contains("symbol")) {
    Range range{expression.at("min"), expression.at("max")};
    if (range.min > range.max)
      refusePlan("a symbol's range is empty");
    return SymInt::symbol(expression.at("symbol").get<std::string>(), range);
  }
  if (expression.contains("function")) {
    std::string name = expression.at("function");
    std::optional<SymInt> value =
        applyFunction(name, resolve(expression.at("lhs")), resolve(expression.at("rhs")));
    if (!value)
      refusePlan("there is no function '", name, "'");
    return *value;
  }
  SymInt sum = resolve(expression.at("offset"));
  for (const json &factors : expression.at("terms")) {
    Shape resolved;
    for (const json &factor : factors)
      resolved.push_back(resolve(factor));
    sum += numel(resolved);
  }
  return sum;
}

} // namespace atenc::runtime
