#pragma once

#include "atenc/Tensor.h"
#include "runtime/symbolic/Shape.h"

#include "mlir/IR/MLIRContext.h"

#include <span>

namespace atenc::cpu {

/// Makes a code of 4 bits unsigned, so that a mask extracts it.
inline constexpr std::int64_t nibbleBias = 8;

/// How a weight's matrices are packed into panels of `pitch` columns. Offsets and strides are in
/// elements of the unpacked weight.
struct PanelLayout {
  std::vector<std::int64_t> starts;
  std::int64_t depth = 0, columns = 0, depthStride = 0, columnStride = 0, pitch = 0;
  /// How many consecutive K steps are adjacent within each column of a panel.
  std::int64_t group = 1;
  /// As in `PackedAttr`.
  bool isWoven = false;
  /// Whether a byte holds two codes, each plus `nibbleBias`: the high one is `group` steps later.
  bool hasNibbles = false;

  /// [matrix, panel, K, column within the panel].
  std::vector<std::int64_t> packedShape() const;

  /// The position of an element in the packed weight.
  SymInt positionOf(const SymInt &matrix, const SymInt &step, const SymInt &column) const;
  /// 1 if a step's codes are in the high nibbles, or else 0.
  SymInt nibbleOf(const SymInt &step) const { return mod(floorDiv(step, group), 2); }

  /// A name for the weight `key` in this layout.
  std::string keyFor(const std::string &key) const;
};

/// Lays packed weights end to end on huge pages. Every run streams through all of them, which on
/// small pages would miss the TLB every few kilobytes.
class PanelPacker {
public:
  explicit PanelPacker(mlir::MLIRContext *context) : context_(context) {}

  /// With `consumes`, the weight's memory may be freed piece by piece as it is read.
  Tensor pack(const Tensor &weight, const PanelLayout &layout, bool consumes);

private:
  Tensor allocate(DType dtype, const std::vector<std::int64_t> &shape);

  mlir::MLIRContext *context_;
  std::shared_ptr<void> block_;
  std::span<std::byte> free_;
};

} // namespace atenc::cpu
