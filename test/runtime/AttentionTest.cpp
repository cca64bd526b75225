// Each processor's schedule runs here, in the instructions that every one has.

#include "runtime/devices/cpu/AttentionTask.h"

#include <gmock/gmock.h>

#include <random>

namespace atenc::runtime::cpu {
namespace {

using library::AttentionSizes;
using Index = std::int64_t;

constexpr Index keys = 110, features = 19;

struct Problem {
  explicit Problem(Index queries)
      : queries(queries), query(queries * features), key(keys * features), value(key.size()),
        mask(queries * keys) {
    std::mt19937 random(queries);
    std::normal_distribution<float> normal;
    for (std::vector<float> *values : {&query, &key, &value, &mask})
      std::ranges::generate(*values, [&] { return normal(random); });
  }

  /// Causal, with a mask and the default scale.
  std::vector<float> expected() const {
    std::vector<float> result;
    for (Index row = 0; row < queries; ++row) {
      std::vector<double> sums(features);
      double total = 0;
      for (Index column = 0; column < std::min(keys, row + 1); ++column) {
        double dot = 0;
        for (Index i = 0; i < features; ++i)
          dot += double{query[(row * features) + i]} * key[(column * features) + i];
        double weight = std::exp((dot / std::sqrt(features)) + mask[(row * keys) + column]);
        total += weight;
        for (Index i = 0; i < features; ++i)
          sums[i] += weight * value[(column * features) + i];
      }
      for (double sum : sums)
        result.push_back(static_cast<float>(sum / total));
    }
    return result;
  }

  template <int Lanes, int TileRows>
  std::vector<float> computed() {
    AttentionSizes::Layout rows{.row = features};
    AttentionSizes sizes{1,
                         1,
                         1,
                         queries,
                         keys,
                         features,
                         features,
                         64,
                         static_cast<Index>(DType::F32),
                         static_cast<Index>(DType::F32),
                         1,
                         -1,
                         {rows, rows, rows, {.row = keys}}};
    std::vector<float> result(query.size()), scratch(1 << 14, std::nanf(""));
    std::array<void *, 5> buffers{query.data(), key.data(), value.data(), mask.data(),
                                  result.data()};
    attend<Lanes, TileRows>(buffers.data(), &sizes.batches, 0, (queries + 63) / 64, scratch.data());
    return result;
  }

  Index queries;
  std::vector<float> query, key, value, mask;
};

TEST(Attention, AgreesWithItsFormulaAtEachVectorWidth) {
  for (Index queries : {2, 7, 131}) {
    Problem problem(queries);
    auto isClose = ::testing::Pointwise(::testing::FloatNear(2e-6F), problem.expected());
    EXPECT_THAT((problem.computed<4, 4>()), isClose);
    EXPECT_THAT((problem.computed<8, 6>()), isClose);
    EXPECT_THAT((problem.computed<16, 12>()), isClose);
  }
}

TEST(FloatVectors, ExpIsWithinTwoUlp) {
  for (int step = 0; step < 87'000; ++step) {
    float x = -1e-3F * static_cast<float>(step);
    double exact = std::exp(double{x});
    ASSERT_NEAR(expOfNonPositive(FloatVector<4>::all(x)).lanes[0], exact, exact * 0x1p-22) << x;
  }
}

TEST(FloatVectors, HalvesSurviveWideningAndTiesRoundToEven) {
  for (std::uint16_t half = 0; half < 0x7C00; ++half) {
    ASSERT_EQ(narrowToHalf(widenHalf(half)), half);
    float next = half == 0x7BFF ? 65536.F : widenHalf(half + 1);
    ASSERT_EQ(narrowToHalf(-(widenHalf(half) + next) / 2), 0x8000 | (half + (half % 2)));
  }
  EXPECT_EQ(widenHalf(0x3C00), 1.F);
  EXPECT_TRUE(std::isinf(widenHalf(0x7C00)));
  EXPECT_TRUE(std::isnan(widenHalf(narrowToHalf(std::nanf("")))));
}

} // namespace
} // namespace atenc::runtime::cpu
