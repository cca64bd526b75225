#pragma once

#include "dialects/kernel/analysis/Rewriting.h"

#include "llvm/ADT/SetVector.h"

namespace atenc::cpu {

/// A kernel's value that depends on some pairs of loops only through `stride * place + tap`, or
/// `place + dilation * tap`. Its elements are then overlapping windows of a smaller tensor, the
/// image, in which each pair is one dimension.
class Windows {
public:
  /// `loops` are those around `element`. Empty unless some of them pair up.
  static std::optional<Windows> of(mlir::Value element, const kernel::Loops &loops);

  SymInt imageSize() const { return kernel::volumeOf(domain_); }
  /// Where the element is in the row-major image, by the original loops.
  const SymInt &position() const { return position_; }

  /// Builds the call that stores the image as `type`, just before the call that has the element.
  kernel::CallOp buildImage(mlir::Type type) const;

private:
  bool gather(mlir::Value value);
  /// Makes `place` and `tap` one loop of the image, and gives its index, if they pair up.
  std::optional<SymInt> collapse(kernel::Loop &place, const kernel::Loop &tap);

  /// What computes the element, which is the last one's result.
  llvm::SetVector<mlir::Operation *> ops_;
  std::vector<SymInt> expressions_;
  kernel::Loops domain_;
  /// The original loops, by those of the image.
  kernel::Point point_;
  SymInt position_;
};

} // namespace atenc::cpu
