#include "passes/formulas/Taps.h"

namespace atenc::aten {

Expr gatherLast(const Expr &source, const std::vector<Expr> &positions, const Expr &fill,
                const Expr &onlyIf) {
  std::int64_t kept = source.rank() - std::ssize(positions);
  std::int64_t rank = kept + std::ssize(broadcastShapes(positions));
  std::vector<Expr> indices;
  for (std::int64_t dim : llvm::seq(kept))
    indices.push_back(iota(source.size(dim), dim, rank));
  llvm::append_range(indices, positions);
  return primGather(source, indices, onlyIf, fill ? castTo(fill, source.dtype()) : fill);
}

std::vector<Expr> tapPositions(const Windows &windows) {
  std::int64_t count = std::ssize(windows);
  std::vector<Expr> positions;
  for (std::int64_t dim : llvm::seq(count)) {
    const Window &window = windows[dim];
    positions.push_back(iota(window.places, count + dim, 2 * count) * window.stride +
                        iota(window.taps, dim, 2 * count) * window.dilation - window.padding);
  }
  return positions;
}

} // namespace atenc::aten
