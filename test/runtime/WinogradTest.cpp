// Each vector width is compiled here for any processor, so that one host tests them all.

#include "runtime/devices/cpu/Winograd.h"

#include <gtest/gtest.h>
#include <random>
#include <vector>

namespace atenc::runtime::cpu {
namespace {

using Index = std::int64_t;
using Sizes = library::ConvolutionSizes;

Index roundUp(Index count, Index unit) { return (count + unit - 1) / unit * unit; }

std::vector<float> drawn(Index count) {
  std::minstd_rand bits(count);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(-1.F, 1.F)(bits); });
  return values;
}

struct Problem {
  explicit Problem(const Sizes &given)
      : sizes(given), images(drawn(given.images * given.height * given.width * given.channels)),
        filters(drawn(roundUp(given.filters, Sizes::groupFilters) * given.channels * 9)) {}

  double resultAt(Index position) const {
    Index filter = position % sizes.filters, place = position / sizes.filters;
    Index image = place / sizes.columns / sizes.rows;
    double sum = 0;
    for (Index tap = 0; tap < 9; ++tap) {
      Index y = (place / sizes.columns % sizes.rows) + (tap / 3) - sizes.top;
      Index x = (place % sizes.columns) + (tap % 3) - sizes.left;
      bool isInside = y >= 0 && y < sizes.height && x >= 0 && x < sizes.width;
      Index pixel = (((image * sizes.height) + y) * sizes.width) + x;
      for (Index channel = 0; isInside && channel < sizes.channels; ++channel) {
        Index row = (((filter / Sizes::panel * sizes.channels) + channel) * 9) + tap;
        sum += images[(pixel * sizes.channels) + channel] *
               filters[(row * Sizes::panel) + (filter % Sizes::panel)];
      }
    }
    return sum;
  }

  template <int Lanes, int TileRows>
  void expectDirectSums() {
    Index tiles = sizes.images * roundUp(sizes.rows, 4) * roundUp(sizes.columns, 4) / 16;
    Index blocks = roundUp(tiles, sizes.blockTiles) / sizes.blockTiles;
    Index rows = roundUp(sizes.blockTiles, Sizes::tileMultiple),
          planes = Sizes::planes * Sizes::planeFloats(rows);
    Index block = roundUp(sizes.channels, Sizes::slab) / Sizes::slab * planes;
    Index groups = roundUp(sizes.filters, Sizes::groupFilters) / Sizes::groupFilters;
    std::vector<float> result(sizes.images * sizes.rows * sizes.columns * sizes.filters, NAN);
    std::vector<float> shared(sizes.sharesTiles * blocks * block, NAN),
        own(planes + (sizes.sharesTiles ? 0 : block), NAN);
    std::array<void *, 3> buffers{images.data(), filters.data(), result.data()};
    auto arguments = std::bit_cast<std::array<Index, sizeof(Sizes) / sizeof(Index)>>(sizes);
    Winograd<Lanes, TileRows> winograd(buffers.data(), arguments.data(), shared.data(), own.data());
    for (Index slot = 0; slot < sizes.sharesTiles * blocks * rows; ++slot)
      winograd.transformTile(slot);
    for (Index task = 0; task < blocks * (sizes.sharesTiles ? groups : 1); ++task)
      winograd.convolve(task);
    // A result that is not finite would have been summed directly, and so prove nothing.
    ASSERT_TRUE(std::isfinite(own.front()));
    for (Index position = 0; position < std::ssize(result); ++position)
      ASSERT_NEAR(result[position], resultAt(position), 1e-4) << Lanes << " lanes, at " << position;
  }

  Sizes sizes;
  std::vector<float> images, filters;
};

TEST(Winograd, GivesTheDirectSumsInVectorsOfAnyWidth) {
  for (Index sharesTiles : {0, 1}) {
    for (Index blockTiles : {5, 17, 30}) {
      Problem problem({.images = 2,
                       .height = 9,
                       .width = 20,
                       .channels = 48,
                       .rows = 11,
                       .columns = 18,
                       .filters = 48,
                       .top = 2,
                       .left = 0,
                       .blockTiles = blockTiles,
                       .sharesTiles = sharesTiles});
      problem.expectDirectSums<4, 4>();
      problem.expectDirectSums<8, 6>();
      problem.expectDirectSums<16, 12>();
    }
  }
}

} // namespace
} // namespace atenc::runtime::cpu
