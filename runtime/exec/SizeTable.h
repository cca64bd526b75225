#pragma once

#include "runtime/symbolic/Shape.h"

#include <unordered_map>

namespace atenc::runtime {

/// A `SymInt` made ready for a run: a constant, or an expression of a `SizeTable`.
struct Size {
  std::int64_t constantOrPosition = 0;
  bool isConstant = true;
};

/// The symbols and the distinct expressions of one program.
class SizeTable {
public:
  /// Lets later expressions use the symbol, and returns its position.
  std::size_t declare(const std::string &name);
  /// The symbols of `value` that are not declared.
  std::vector<SymInt> unknownsOf(const SymInt &value) const;

  /// Throws `Error` if `value` has unknowns.
  Size add(const SymInt &value);
  std::vector<Size> add(const Shape &values);

private:
  friend class SizeValues;

  std::unordered_map<std::string, std::size_t> symbols_;
  std::vector<SymInt> expressions_;
  std::unordered_map<SymInt, std::size_t> positions_;
};

/// The values of a finished table. An expression is evaluated on first use and remembered until a
/// symbol changes, so runs that repeat a shape evaluate nothing.
class SizeValues {
public:
  explicit SizeValues(const SizeTable &table);

  void bind(std::size_t symbol, std::int64_t value) {
    generation_ += symbols_[symbol] != value;
    symbols_[symbol] = value;
  }

  std::int64_t operator[](Size size) {
    if (size.isConstant)
      return size.constantOrPosition;
    const Remembered &known = remembered_[size.constantOrPosition];
    return known.generation == generation_ ? known.value : evaluate(size.constantOrPosition);
  }
  std::vector<std::int64_t> operator[](const std::vector<Size> &sizes);

private:
  struct Remembered {
    std::int64_t value = 0;
    std::uint64_t generation = 0;
  };

  std::int64_t evaluate(std::size_t position);

  const SizeTable &table_;
  std::vector<std::int64_t> symbols_;
  std::vector<Remembered> remembered_;
  std::uint64_t generation_ = 1;
};

} // namespace atenc::runtime
