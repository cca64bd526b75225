#include "runtime/collectives/Combine.h"

#include <functional>

namespace atenc::runtime {
namespace {

using Reduction = Placement::Reduction;

template <typename T, typename Operation>
void fold(const Sends &terms, std::byte *result, Operation operation) {
  auto *totals = reinterpret_cast<T *>(result);
  const auto *earlier = reinterpret_cast<const T *>(terms[0].data());
  std::size_t count = terms[0].size() / sizeof(T);
  if (terms.size() == 1)
    std::copy_n(earlier, count, totals);
  for (std::span<const std::byte> term : std::span(terms).subspan(1)) {
    const auto *next = reinterpret_cast<const T *>(term.data());
    for (std::size_t i = 0; i < count; ++i)
      totals[i] = static_cast<T>(operation(earlier[i], next[i]));
    earlier = totals;
  }
}

template <typename T>
void combineAs(const Sends &terms, Reduction reduction, std::byte *result) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if (reduction == Reduction::Sum)
    fold<T>(terms, result, std::plus<Wrapping>());
  else if (reduction == Reduction::Product)
    fold<T>(terms, result, std::multiplies<Wrapping>());
  else if (reduction == Reduction::Max)
    fold<T>(terms, result, [](T lhs, T rhs) { return lhs > rhs || lhs != lhs ? lhs : rhs; });
  else
    fold<T>(terms, result, [](T lhs, T rhs) { return lhs < rhs || lhs != lhs ? lhs : rhs; });
}

} // namespace

bool isCombinable(Combination combination) {
  return combination.dtype != DType::F16 && combination.dtype != DType::BF16 &&
         combination.reduction != Reduction::Avg;
}

void combine(const Sends &terms, Combination combination, std::byte *result) {
  assert(isCombinable(combination));
  Reduction reduction = combination.reduction;
  switch (combination.dtype) {
  case DType::Bool:
    if (reduction == Reduction::Sum || reduction == Reduction::Max)
      return fold<std::uint8_t>(terms, result, std::logical_or());
    return fold<std::uint8_t>(terms, result, std::logical_and());
  case DType::U8:
    return combineAs<std::uint8_t>(terms, reduction, result);
  case DType::I8:
    return combineAs<std::int8_t>(terms, reduction, result);
  case DType::I16:
    return combineAs<std::int16_t>(terms, reduction, result);
  case DType::I32:
    return combineAs<std::int32_t>(terms, reduction, result);
  case DType::I64:
    return combineAs<std::int64_t>(terms, reduction, result);
  case DType::F32:
    return combineAs<float>(terms, reduction, result);
  default:
    return combineAs<double>(terms, reduction, result);
  }
}

} // namespace atenc::runtime
