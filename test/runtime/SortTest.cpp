#include "runtime/program/Library.h"
#include "test/runtime/Fixture.h"

#include <cmath>
#include <numeric>

namespace atenc::runtime::testing {
namespace {

Integers positionsOf(const Tensor &rows, std::int64_t count, bool descending) {
  std::int64_t tasks = rows.shape()[0], length = rows.shape()[1];
  Builder b;
  b.launch(library::sortEntry(rows.dtype()),
           {b.input("rows", {tasks, length}, rows.dtype()), b.output({tasks, count}, DType::I64)},
           tasks, {length, count, descending ? 1 : 0})
      .threadBytes = library::sortBytesPerElement * length;
  return valuesOf<std::int64_t>(b.run({rows}, {.threads = 2})[0]);
}

TEST(Sort, PutsNanLastAndKeepsTheOrderOfTies) {
  Tensor row = floats({-NAN, 0.0F, INFINITY, -0.0F, NAN, -2}, Integers{1, 6});
  EXPECT_THAT(positionsOf(row, 6, false), ElementsAre(5, 1, 3, 2, 0, 4));
  EXPECT_THAT(positionsOf(row, 6, true), ElementsAre(0, 4, 2, 1, 3, 5));
}

TEST(Sort, TakesTheSameFirstElementsWhateverTheCount) {
  constexpr std::int64_t length = 200;
  Integers values(length), order(length);
  for (std::int64_t i = 0; i < length; ++i)
    values[i] = ((i * 37 % 23) - 11) * (std::int64_t{1} << 58);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair(values[i], i); });
  for (std::int64_t count : {0, 1, 6, 7, 199, 200})
    EXPECT_EQ(positionsOf(tensorOf(DType::I64, values, Integers{1, length}), count, false),
              Integers(order.begin(), order.begin() + count));
}

TEST(Sort, OrdersEachRowOnItsOwn) {
  EXPECT_THAT(positionsOf(floats({1, 2, 4, 3, 5, 5}, Integers{3, 2}), 1, true),
              ElementsAre(1, 0, 0));
}

} // namespace
} // namespace atenc::runtime::testing
