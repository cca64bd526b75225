#pragma once

#include "atenc/DType.h"

#include <array>
#include <bit>
#include <cmath>
#include <string>

/// The routines that a device's runtime provides. A launch calls one as it would a kernel, through
/// an entry with its name.
namespace atenc::runtime::library {

/// What a task of a sort does. A task of the first two is a row; `Select` is for `only_last`. The
/// others are the phases for a long row of at most 32-bit elements, and a task is one of its
/// `sortChunks`: they count the highest digits, distribute the keys by those, and sort each bucket.
enum class SortStep : std::uint8_t { Sort, Select, Count, Distribute, Finish };

/// Sorts rows as `aten.prim_sort` does. The buffers are the input and the resulting indices, both
/// row-major. The sizes are the row length, the number of indices to return per row, and 1 for
/// descending order.
inline std::string sortEntry(DType dtype, SortStep step = SortStep::Sort) {
  constexpr std::array names{"sort.", "select.", "count.", "distribute.", "finish."};
  return std::string("library.") + names[static_cast<std::size_t>(step)] +
         std::string(nameOf(dtype));
}

/// In phases, each row takes `sortBytesPerElement` and `sortCountBytes` of the shared scratch.
inline constexpr std::int64_t sortChunks = 16, sortCountBytes = sortChunks << 13;

/// The scratch that a thread needs for each element of a row that it sorts.
inline constexpr std::int64_t sortBytesPerElement = 16;

/// Computes a `kernel.library_call` of `#kernel.attention`. A task is a block of one head's
/// queries. The buffers are the query, the key, the value, the mask if there is one, and the
/// result.
inline constexpr std::string_view attentionEntry = "library.attention";

/// The same for at most `AttentionSizes::fewQueries`, in two phases. A task of the first takes all
/// the heads of a group and one split of their keys. A task of the second merges a group's splits,
/// if there is more than one. The number of splits follows the `AttentionSizes`.
inline constexpr std::string_view splitAttentionEntry = "library.attention.split";
inline constexpr std::string_view mergeAttentionEntry = "library.attention.merge";

/// The size arguments of an attention launch, in order. `#kernel.attention` explains the extents
/// and the layouts.
struct AttentionSizes {
  struct Layout {
    std::int64_t offset, batch, group, member, row;
  };

  std::int64_t batches, groups, members, queries, keys, features, valueFeatures;
  /// The number of queries per task: a multiple of `widestPanel`.
  std::int64_t queryBlock;
  /// `DType` values. `maskDType` is -1 without a mask.
  std::int64_t dtype, maskDType;
  std::int64_t isCausal;
  /// The scale as the bits of an f32, or -1 for the default, 1 / sqrt(features).
  std::int64_t scaleBits;
  std::array<Layout, 4> layouts;

  /// These fix a thread's scratch memory, so they are part of the file format.
  static constexpr std::int64_t keyBlock = 48, widestPanel = 32;
  /// For split attention: the keys that it takes at a time, and the floats that it keeps for each
  /// query besides the features.
  static constexpr std::int64_t fewQueries = 8, splitKeyBlock = 64, softmaxFloats = 16;
  static constexpr std::int64_t pitchOf(std::int64_t length) { return (length + 15) / 16 * 16; }

  bool hasMask() const { return maskDType >= 0; }
  float scale() const {
    if (scaleBits >= 0)
      return std::bit_cast<float>(static_cast<std::uint32_t>(scaleBits));
    return features ? static_cast<float>(1 / std::sqrt(static_cast<double>(features))) : 1;
  }
};

/// Computes a `kernel.library_call` of `#kernel.convolution`. The buffers are the images, the
/// filters and the result. With `ConvolutionSizes::sharesTiles`, a task of the first entry
/// transforms one tile into the shared scratch, and a task of the second is a block of tiles and
/// `groupFilters` filters. Otherwise only the second runs, and a task does all the work of a block.
inline constexpr std::string_view transformTilesEntry = "library.convolution.tiles";
inline constexpr std::string_view convolutionEntry = "library.convolution";

/// The size arguments of a convolution launch, in order.
struct ConvolutionSizes {
  /// `channels` and `filters` are multiples of `panel`.
  std::int64_t images, height, width, channels, rows, columns, filters, top, left;
  std::int64_t blockTiles, sharesTiles;

  /// These fix the scratch memory and the filters' layout, so they are part of the file format.
  /// A tile of 4 by 4 results has 36 transformed elements, each in a plane of its own. A plane
  /// holds `slab` channels or `groupFilters` sums for each tile of a block, and zeros up to a
  /// multiple of `tileMultiple` rows.
  static constexpr std::int64_t side = 4, planes = 36, slab = 32, panel = 16, groupFilters = 32,
                                tileMultiple = 4;
  /// The extra cache line keeps the planes in different sets of the cache.
  static constexpr auto planeFloats(const auto &rows) { return (rows * slab) + 16; }
};

/// The entry of a routine that has a form for each dtype, such as `library.lu.f32`.
inline std::string entryOf(std::string_view routine, DType dtype) {
  return "library." + std::string(routine) + "." + std::string(nameOf(dtype));
}

/// The size arguments of an `aten.prim_fft`. The buffers are the input and the result, each as
/// [outer, its length, inner] elements.
struct FourierSizes {
  enum Kind : std::uint8_t { ComplexToComplex, RealToComplex, ComplexToReal };
  static constexpr std::array<std::string_view, 3> kindNames{"c2c", "r2c", "c2r"};

  /// `length` is that of the signal, and not of a half spectrum.
  std::int64_t outer, length, inner, kind, isInverse, normalization;

  /// A task of `fft.rows` computes as many transforms as a vector of `vectorBytes` has lanes: they
  /// are neighbours in `inner`, or in `outer` if that is 1. A task of `fft.long` computes one.
  /// `fft.first` and `fft.second` are the two phases of `fft.long`, with `chunks` tasks for each
  /// transform, and `length` complex numbers of shared scratch.
  static constexpr std::int64_t vectorBytes = 32, chunks = 16;
  static constexpr std::string_view rows = "fft.rows", whole = "fft.long", first = "fft.first",
                                    second = "fft.second";
};

/// The size arguments of an `aten.prim_linalg`, whose definition describes the routines. The
/// buffers are its operands and then its results, and a task is one matrix of the batch.
struct MatrixSizes {
  /// `rows` and `columns` are those of the first operand. `sides` counts the columns of the last,
  /// and `reflectors` the elements of the second.
  std::int64_t rows, columns, sides, reflectors, option;
};

/// Computes an `aten.prim_suppress`, in one task. The sizes are the number of boxes, and the bits
/// of the threshold as an f64.
inline constexpr std::string_view suppressRoutine = "suppress";

} // namespace atenc::runtime::library
