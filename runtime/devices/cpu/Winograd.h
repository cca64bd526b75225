#pragma once

#include "runtime/devices/cpu/WinogradTransforms.h"
#include "runtime/program/Library.h"

namespace atenc::runtime::cpu {

/// A 3 by 3 convolution as 36 matmuls of transformed tiles and filters, with a quarter of the
/// multiplications. Filters are transformed as they are used: stored so, they would take four times
/// the memory, and longer to fetch than to compute.
template <int Lanes, int TileRows>
class Winograd {
  using Index = std::int64_t;
  using Sizes = library::ConvolutionSizes;
  using Vector = FloatVector<Lanes>;
  static constexpr Index side = Sizes::side, span = side + 2, slab = Sizes::slab;
  /// The filters that the micro-kernel takes, and the floats that a panel has for each channel.
  static constexpr Index strip = Index{2} * Lanes, channelFloats = 9 * Sizes::panel;

public:
  ATENC_INLINE Winograd(void *const *buffers, const Index *sizes, void *shared, void *scratch)
      : images_(static_cast<const float *>(buffers[0])),
        filters_(static_cast<const float *>(buffers[1])), result_(static_cast<float *>(buffers[2])),
        sums_(static_cast<float *>(scratch)) {
    std::memcpy(&sizes_, sizes, sizeof sizes_);
    down_ = (sizes_.rows + side - 1) / side;
    across_ = (sizes_.columns + side - 1) / side;
    blockRows_ =
        (sizes_.blockTiles + Sizes::tileMultiple - 1) / Sizes::tileMultiple * Sizes::tileMultiple;
    plane_ = Sizes::planeFloats(blockRows_);
    transformed_ =
        sizes_.sharesTiles ? static_cast<float *>(shared) : sums_ + (Sizes::planes * plane_);
  }

  /// `slot` counts the rows of all blocks. Those after a block's last tile are zeros.
  ATENC_INLINE void transformTile(Index slot) const {
    Index block = slot / blockRows_, tile = slot % blockRows_;
    Corner corner = cornerOf((block * sizes_.blockTiles) + tile);
    bool exists = tile < sizes_.blockTiles && corner.image < sizes_.images;
    std::array<const float *, Sizes::planes> pixels{};
    for (Index y = 0; y < span && exists; ++y)
      for (Index x = 0; x < span; ++x)
        pixels[(y * span) + x] = pixelAt(corner.image, corner.row + y, corner.column + x);
    // The next tile has `side` new pixels in each row.
    for (Index y = 0; y < span && exists; ++y)
      if (const float *next = pixels[(y * span) + span - 1])
        for (Index line = 0; line < side * sizes_.channels; line += Sizes::panel)
          __builtin_prefetch(next + sizes_.channels + line, 0, 2);
    float *start = blockAt(block) + (tile * slab);
    for (Index channel = 0; channel < sizes_.channels; channel += Lanes) {
      std::array<std::array<Vector, span>, span> columns;
      ATENC_UNROLL for (Index x = 0; x < span; ++x) {
        std::array<Vector, span> column;
        ATENC_UNROLL for (Index y = 0; y < span; ++y) {
          const float *pixel = pixels[(y * span) + x];
          column[y] = pixel ? Vector::load(pixel + channel) : Vector::all(0);
        }
        columns[x] = winograd::transformElements(column);
      }
      float *to = start + (channel / slab * Sizes::planes * plane_) + (channel % slab);
      for (Index y = 0; y < span; ++y) {
        std::array<Vector, span> row;
        ATENC_UNROLL for (Index x = 0; x < span; ++x) row[x] = columns[x][y];
        ATENC_UNROLL for (const Vector &element : winograd::transformElements(row)) {
          element.store(to);
          to += plane_;
        }
      }
    }
  }

  ATENC_INLINE void convolve(Index task) const {
    Index groups = (sizes_.filters + Sizes::groupFilters - 1) / Sizes::groupFilters;
    Index block = sizes_.sharesTiles ? task / groups : task, first = block * sizes_.blockTiles;
    Index tiles = std::min(sizes_.blockTiles, (sizes_.images * down_ * across_) - first);
    Index filter = 0, end = sizes_.filters;
    if (sizes_.sharesTiles) {
      filter = task % groups * Sizes::groupFilters;
      end = std::min(end, filter + Sizes::groupFilters);
    } else {
      for (Index tile = 0; tile < blockRows_; ++tile)
        transformTile((block * blockRows_) + tile);
    }
    for (; filter < end; filter += strip) {
      for (Index channel = 0; channel < sizes_.channels; channel += slab)
        addSlab(blockAt(block), tiles, filter, channel);
      for (Index tile = 0; tile < tiles; ++tile)
        for (Index offset = 0; offset < std::min(strip, end - filter); offset += Lanes)
          storeTile(cornerOf(first + tile), sums_ + (tile * strip) + offset, filter + offset);
    }
  }

private:
  /// A tile's first position in the result.
  struct Corner {
    Index image, row, column;
  };

  ATENC_INLINE Corner cornerOf(Index tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * side, tile % across_ * side};
  }

  /// Takes a position in the padded image, and gives null for the padding.
  ATENC_INLINE const float *pixelAt(Index image, Index row, Index column) const {
    row -= sizes_.top;
    column -= sizes_.left;
    if (row < 0 || row >= sizes_.height || column < 0 || column >= sizes_.width)
      return nullptr;
    return images_ +
           (((((image * sizes_.height) + row) * sizes_.width) + column) * sizes_.channels);
  }

  ATENC_INLINE const float *tapsOf(Index filter, Index channel) const {
    return filters_ + (((filter / Sizes::panel * sizes_.channels) + channel) * channelFloats) +
           (filter % Sizes::panel);
  }

  ATENC_INLINE float *blockAt(Index block) const {
    Index slabs = (sizes_.channels + slab - 1) / slab;
    return transformed_ + (sizes_.sharesTiles ? block * slabs * Sizes::planes * plane_ : 0);
  }

  ATENC_INLINE void addSlab(const float *block, Index tiles, Index filter, Index channel) const {
    Index steps = std::min(slab, sizes_.channels - channel);
    const float *elements = block + (channel / slab * Sizes::planes * plane_);
    alignas(64) std::array<float, span * slab * strip> weights;
    for (Index y = 0; y < span; ++y) {
      transformFilters(filter, channel, steps, y, weights.data());
      for (Index x = 0; x < span; ++x) {
        Index plane = (y * span) + x;
        prefetchFilters(filter, channel + steps, plane);
        multiplyPlane(elements + (plane * plane_), &weights[x * slab * strip], steps, tiles,
                      sums_ + (plane * plane_), channel == 0);
      }
    }
  }

  /// Row `y` of the transformed filters. One row at a time stays in the L1 cache.
  ATENC_INLINE void transformFilters(Index filter, Index channel, Index steps, Index y,
                                     float *weights) const {
    using winograd::far, winograd::near;
    constexpr std::array<float, span> points{0, near, -near, far, -far, 0};
    constexpr Index tapRow = 3 * Sizes::panel;
    float point = points[y];
    for (Index offset = 0; offset < strip; offset += Lanes) {
      const float *taps = tapsOf(filter + offset, channel) + (y == span - 1 ? 2 * tapRow : 0);
      for (Index step = 0; step < steps; ++step, taps += channelFloats) {
        std::array<Vector, 3> row;
        ATENC_UNROLL for (Index x = 0; x < 3; ++x) row[x] = Vector::load(taps + (x * Sizes::panel));
        if (point != 0)
          ATENC_UNROLL for (Index x = 0; x < 3; ++x) {
            const float *below = taps + tapRow + (x * Sizes::panel);
            row[x] = winograd::plusScaled(
                row[x], point,
                winograd::plusScaled(Vector::load(below), point, Vector::load(below + tapRow)));
          }
        std::array<Vector, span> transformed = winograd::transformTaps(row[0], row[1], row[2]);
        ATENC_UNROLL for (Index x = 0; x < span; ++x) transformed[x].store(
            weights + (((x * slab) + step) * strip) + offset);
      }
    }
  }

  /// Each plane fetches its share of the slab that starts at `channel`.
  ATENC_INLINE void prefetchFilters(Index filter, Index channel, Index plane) const {
    constexpr Index share = slab * channelFloats / Sizes::planes;
    for (Index offset = 0; offset < strip; offset += Sizes::panel)
      for (Index line = 0; line < share; line += Sizes::panel)
        __builtin_prefetch(tapsOf(filter + offset, channel) + (plane * share) + line, 0, 2);
  }

  ATENC_INLINE static void multiplyPlane(const float *elements, const float *weights, Index steps,
                                         Index tiles, float *sums, bool isFirst) {
    constexpr int few = Sizes::tileMultiple;
    // Rows past the last tile exist only up to the next multiple of `few`.
    Index end = (tiles + few - 1) / few * few, tile = 0;
    for (; tile + TileRows <= end && (end - tile - TileRows) != few / 2; tile += TileRows)
      multiply<TileRows>(elements + (tile * slab), weights, steps, sums + (tile * strip), isFirst);
    for (; tile < tiles; tile += few)
      multiply<few>(elements + (tile * slab), weights, steps, sums + (tile * strip), isFirst);
  }

  /// A slab is summed apart and then added, which halves the rounding error.
  template <int Rows>
  ATENC_INLINE static void multiply(const float *elements, const float *weights, Index steps,
                                    float *sums, bool isFirst) {
    Vector tile[Rows][2] = {};
    ATENC_UNROLL for (Index row = 0; row < Rows; ++row) {
      __builtin_prefetch(sums + (row * strip));
      __builtin_prefetch(elements + ((row + Rows) * slab));
      __builtin_prefetch(elements + ((row + Rows) * slab) + (slab / 2));
    }
    _Pragma("GCC unroll 4") for (Index step = 0; step < steps; ++step) {
      Vector left = Vector::load(weights + (step * strip));
      Vector right = Vector::load(weights + (step * strip) + Lanes);
      ATENC_UNROLL for (Index row = 0; row < Rows; ++row) {
        Vector element = Vector::all(elements[(row * slab) + step]);
        tile[row][0] = multiplyAdd(element, left, tile[row][0]);
        tile[row][1] = multiplyAdd(element, right, tile[row][1]);
      }
    }
    ATENC_UNROLL for (Index row = 0; row < Rows; ++row)
        ATENC_UNROLL for (Index half = 0; half < 2; ++half) {
      float *sum = sums + (row * strip) + (half * Lanes);
      (isFirst ? tile[row][half] : tile[row][half] + Vector::load(sum)).store(sum);
    }
  }

  ATENC_INLINE void storeTile(const Corner &corner, const float *sums, Index filter) const {
    std::array<std::array<Vector, side>, span> rows;
    ATENC_UNROLL for (Index y = 0; y < span; ++y) {
      std::array<Vector, span> row;
      ATENC_UNROLL for (Index x = 0; x < span; ++x) row[x] =
          Vector::load(sums + (((y * span) + x) * plane_));
      rows[y] = winograd::transformSums(row);
    }
    Index height = std::min(side, sizes_.rows - corner.row);
    Index width = std::min(side, sizes_.columns - corner.column);
    float *start =
        result_ + filter +
        (((((corner.image * sizes_.rows) + corner.row) * sizes_.columns) + corner.column) *
         sizes_.filters);
    auto placeOf = [&](Index y, Index x) {
      return start + (((y * sizes_.columns) + x) * sizes_.filters);
    };
    Vector total = Vector::all(0);
    for (Index x = 0; x < width; ++x) {
      std::array<Vector, span> column;
      ATENC_UNROLL for (Index y = 0; y < span; ++y) column[y] = rows[y][x];
      std::array<Vector, side> results = winograd::transformSums(column);
      total = total + ((results[0] + results[1]) + (results[2] + results[3]));
      ATENC_UNROLL for (Index y = 0; y < side; ++y) if (y < height) results[y].store(placeOf(y, x));
    }
    // The transforms spread a NaN over its whole tile, and turn infinities into NaNs.
    if (!std::isfinite(total.sum()))
      for (Index y = 0; y < height; ++y)
        for (Index x = 0; x < width; ++x)
          sumDirectly({corner.image, corner.row + y, corner.column + x}, filter)
              .store(placeOf(y, x));
  }

  ATENC_INLINE Vector sumDirectly(const Corner &place, Index filter) const {
    Vector sum = Vector::all(0);
    for (Index tap = 0; tap < 9; ++tap)
      if (const float *pixel =
              pixelAt(place.image, place.row + (tap / 3), place.column + (tap % 3)))
        for (Index channel = 0; channel < sizes_.channels; ++channel)
          sum = winograd::plusScaled(sum, pixel[channel],
                                     Vector::load(tapsOf(filter, channel) + (tap * Sizes::panel)));
    return sum;
  }

  const float *images_, *filters_;
  float *result_, *sums_, *transformed_;
  Sizes sizes_{};
  /// The tiles of one image along each side, and the rows and the floats in a plane.
  Index down_, across_, blockRows_, plane_;
};

} // namespace atenc::runtime::cpu
