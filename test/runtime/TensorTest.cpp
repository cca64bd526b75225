#include "runtime/base/Overlap.h"
#include "runtime/base/StridedCopy.h"
#include "test/runtime/Fixture.h"
#include <random>
#include <set>

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

TEST(Tensor, EmptyIsRowMajorAndAligned) {
  Tensor tensor = orThrow(Tensor::empty(DType::I16, {2, 3, 4}));
  EXPECT_THAT(tensor.strides(), ElementsAre(12, 4, 1));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.data()) % 64, 0U);
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_THAT(Tensor::empty(DType::F32, {2, -1}).status(), fails(InvalidArgument, "[2, -1]"));
  EXPECT_THAT(Tensor::empty(DType::F32, {1L << 50}).status(), fails(OutOfMemory, "allocate"));
  EXPECT_THAT(Tensor::empty(DType::F32, {1L << 40, 1L << 40}).status(),
              fails(OutOfMemory, "shape"));
}

TEST(Tensor, ViewRefusesBadStridesAndNull) {
  float value = 0;
  EXPECT_THAT(Tensor::view(&value, DType::F32, {1}, {-1}).status(), fails(InvalidArgument, "[-1]"));
  EXPECT_THAT(Tensor::view(&value, DType::F32, {1}, {1, 1}).status(),
              fails(InvalidArgument, "stride"));
  EXPECT_THAT(Tensor::view(nullptr, DType::F32, {1}).status(), fails(InvalidArgument, "null"));
  EXPECT_TRUE(Tensor::view(nullptr, DType::F32, {0}).ok());
}

TEST(Tensor, ContiguousCopiesOnlyWhenItMust) {
  Tensor base = iota({6});
  EXPECT_EQ(orThrow(viewOf(base, {1, 6}, {99, 1}).contiguous()).data(), base.data());
  EXPECT_THAT(valuesOf(viewOf(base, {3, 2}, {1, 3})), ElementsAre(0, 3, 1, 4, 2, 5));
}

/// Small random views of one storage, with the position of each element worked out naively.
class RandomViews : public ::testing::Test {
protected:
  Integers pick(std::size_t count, std::int64_t limit) {
    Integers values(count);
    std::ranges::generate(values, [&] { return static_cast<std::int64_t>(random() % limit); });
    return values;
  }

  Tensor pickView(const Tensor &base, const Integers &shape) {
    return viewOf(base, shape, pick(shape.size(), 13), pick(1, 8)[0]);
  }

  static std::vector<const std::byte *> elementsOf(const Tensor &tensor) {
    std::vector<const std::byte *> elements;
    for (std::int64_t i = 0; i < tensor.numel(); ++i) {
      std::int64_t rest = i, position = 0;
      for (std::size_t dim = tensor.shape().size(); dim-- > 0; rest /= tensor.shape()[dim])
        position += rest % tensor.shape()[dim] * tensor.strides()[dim];
      elements.push_back(tensor.data<std::byte>() + position * bytesOf(tensor.dtype()));
    }
    return elements;
  }

  static std::set<const std::byte *> bytesIn(const Tensor &tensor) {
    std::set<const std::byte *> bytes;
    for (const std::byte *element : elementsOf(tensor))
      for (int i = 0; i < bytesOf(tensor.dtype()); ++i)
        bytes.insert(element + i);
    return bytes;
  }

  std::mt19937 random{1};
};

TEST_F(RandomViews, CopyMovesEveryElementOfEveryWidth) {
  Tensor source = iota({512}), target = iota({512});
  for (int trial = 0; trial < 2000; ++trial) {
    DType dtype = std::array{DType::U8, DType::F16, DType::F32, DType::I64}[trial % 4];
    Integers shape = pick(random() % 4, 4);
    Tensor from = pickView(orThrow(Tensor::view(source.data(), dtype, {256})), shape);
    Tensor to = pickView(orThrow(Tensor::view(target.data(), dtype, {256})), shape);
    if (mayOverlapItself(shape, to.strides()))
      continue;
    copyStrided(from, to);
    auto equal = [&](auto *lhs, auto *rhs) { return std::equal(lhs, lhs + bytesOf(dtype), rhs); };
    ASSERT_TRUE(std::ranges::equal(elementsOf(from), elementsOf(to), equal)) << trial;
  }
}

TEST_F(RandomViews, SharingIsFoundExactlyWhereBytesCoincide) {
  Tensor wide = iota({256}), narrow = orThrow(Tensor::view(wide.data(), DType::I16, {512}));
  for (int trial = 0; trial < 3000; ++trial) {
    Tensor lhs = pickView(wide, pick(random() % 4, 4));
    Tensor rhs = pickView(trial % 2 ? wide : narrow, pick(random() % 4, 4));
    std::set<const std::byte *> taken = bytesIn(lhs);
    bool shared = std::ranges::any_of(bytesIn(rhs), [&](auto *at) { return taken.contains(at); });
    ASSERT_EQ(mayShareElements(lhs, rhs), shared) << trial;
  }
}

} // namespace
} // namespace atenc::runtime::testing
