#pragma once

#include "runtime/base/Error.h"
#include "runtime/symbolic/Shape.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

namespace atenc::runtime {

template <typename... Parts>
[[noreturn]] void refusePlan(const Parts &...parts) {
  fail(StatusCode::InvalidModel, "invalid plan: ", parts...);
}

/// Interns the symbolic sizes of a stored plan. Each distinct expression is listed once, after its
/// subexpressions. The plan refers to one as `[index]`, and to a constant as a plain number.
class ExpressionWriter {
public:
  nlohmann::json referenceTo(const SymInt &value);
  const nlohmann::json &table() const { return table_; }

private:
  std::size_t internSum(const SymInt &value);
  std::size_t intern(const Atom &atom);
  std::size_t internJson(const nlohmann::json &expression);

  nlohmann::json table_ = nlohmann::json::array();
  std::unordered_map<std::string, std::size_t> positions_;
  std::unordered_map<SymInt, std::size_t> sums_;
};

/// Reads what `ExpressionWriter` wrote. Throws `Error`, or the JSON library's exceptions.
class ExpressionReader {
public:
  explicit ExpressionReader(const nlohmann::json &table);

  SymInt resolve(const nlohmann::json &reference) const;

private:
  SymInt read(const nlohmann::json &expression) const;

  std::vector<SymInt> expressions_;
};

} // namespace atenc::runtime
