#pragma once

#include "dialects/aten/Scope.h"

namespace atenc::aten {

/// Gathers the arguments of a generated builder function, and builds its op.
class Call {
public:
  explicit Call(llvm::StringRef name) : schema_(*findSchema(name)) {}

  void operand(const Expr &value) { operands_.push_back(value); }
  void operand(const std::vector<Expr> &list) { llvm::append_range(operands_, list); }

  template <typename T>
  void attribute(llvm::StringRef name, const T &value) {
    attributes_.emplace_back(name, encode(Scope::current().builder().getContext(), value));
  }
  template <typename T>
  void attribute(llvm::StringRef name, const T &value, const T &fallback) {
    if (value != fallback)
      attribute(name, value);
  }

  std::vector<Expr> build() const {
    mlir::ResultRange results =
        Scope::current().build(schema_, operands_, attributes_)->getResults();
    return {results.begin(), results.end()};
  }

  template <std::size_t Count>
  std::array<Expr, Count> build() const {
    std::array<Expr, Count> results;
    std::ranges::copy(build(), results.begin());
    return results;
  }

private:
  const OpSchema &schema_;
  llvm::SmallVector<Expr, 4> operands_;
  llvm::SmallVector<std::pair<llvm::StringRef, mlir::Attribute>, 4> attributes_;
};

} // namespace atenc::aten
