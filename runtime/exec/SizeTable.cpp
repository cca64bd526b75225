#include "runtime/exec/SizeTable.h"

#include "runtime/base/Error.h"

#include <algorithm>

namespace atenc::runtime {

std::size_t SizeTable::declare(const std::string &name) {
  return symbols_.try_emplace(name, symbols_.size()).first->second;
}

std::vector<SymInt> SizeTable::unknownsOf(const SymInt &value) const {
  std::vector<SymInt> unknowns = value.symbols();
  std::erase_if(unknowns, [&](const SymInt &s) { return symbols_.contains(s.atom()->name); });
  return unknowns;
}

Size SizeTable::add(const SymInt &value) {
  if (value.isConstant())
    return {value.offset(), true};
  auto [entry, isNew] = positions_.try_emplace(value, expressions_.size());
  if (isNew) {
    if (std::vector<SymInt> unknowns = unknownsOf(value); !unknowns.empty())
      fail(StatusCode::InvalidModel, "invalid plan: ", unknowns[0], " is used before it is bound");
    expressions_.push_back(value);
  }
  return {static_cast<std::int64_t>(entry->second), false};
}

std::vector<Size> SizeTable::add(const Shape &values) {
  std::vector<Size> sizes(values.size());
  std::ranges::transform(values, sizes.begin(), [&](const SymInt &value) { return add(value); });
  return sizes;
}

SizeValues::SizeValues(const SizeTable &table)
    : table_(table), symbols_(table.symbols_.size()), remembered_(table.expressions_.size()) {}

std::vector<std::int64_t> SizeValues::operator[](const std::vector<Size> &sizes) {
  std::vector<std::int64_t> values(sizes.size());
  std::ranges::transform(sizes, values.begin(), [&](Size size) { return (*this)[size]; });
  return values;
}

std::int64_t SizeValues::evaluate(std::size_t position) {
  std::int64_t value = table_.expressions_[position].evaluate(
      [&](const Atom &symbol) { return symbols_[table_.symbols_.at(symbol.name)]; });
  remembered_[position] = {value, generation_};
  return value;
}

} // namespace atenc::runtime
