#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/weights/Passes.h"
#include "runtime/base/StridedCopy.h"

namespace atenc {
#define GEN_PASS_DEF_LAYOUTWEIGHTS
#include "passes/weights/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc {
namespace {

Shape stridesOf(aten::WeightOp op) {
  return op.getStride().value_or(rowMajorStrides(op.getSize()));
}

/// Dense strides in the same dimension order. An expanded dimension keeps its stride of 0.
Shape denseLike(const Shape &sizes, Shape strides) {
  auto dims = llvm::to_vector(llvm::seq(sizes.size()));
  llvm::sort(dims, [&](size_t lhs, size_t rhs) {
    return std::pair(strides[lhs].offset(), rhs) < std::pair(strides[rhs].offset(), lhs);
  });
  SymInt step = 1;
  for (size_t dim : dims)
    if (strides[dim] != 0 && sizes[dim] != 1)
      strides[dim] = std::exchange(step, step * sizes[dim]);
  return strides;
}

/// Returns `weight` if it is aligned, has `strides` and has no gaps. Otherwise returns a copy with
/// `strides`, and zeros in any gaps.
Tensor withStrides(const Tensor &weight, const Shape &sizes, const Shape &strides) {
  std::vector<int64_t> wanted;
  bool matches = reinterpret_cast<uintptr_t>(weight.data()) % bytesOf(weight.dtype()) == 0 &&
                 strides == denseLike(sizes, strides);
  for (auto [stride, size, given] : llvm::zip_equal(strides, weight.shape(), weight.strides())) {
    wanted.push_back(stride.constant().value_or(-1));
    matches &= size <= 1 || wanted.back() == given;
  }
  if (matches || weight.numel() == 0)
    return weight;
  Tensor memory = orThrow(Tensor::empty(weight.dtype(), {spanOf(sizes, strides).offset()}));
  std::memset(memory.data(), 0, memory.numel() * bytesOf(weight.dtype()));
  Tensor copy =
      orThrow(Tensor::view(memory.data(), weight.dtype(), weight.shape(), wanted, memory.owner()));
  runtime::copyStrided(weight, copy);
  return copy;
}

void closeGaps(aten::WeightOp op) {
  Shape sizes = op.getSize(), strides = stridesOf(op), dense = denseLike(sizes, strides);
  // Overlapping windows, as from `unfold`, would grow if made dense, so they keep their strides.
  if (spanOf(sizes, dense).offset() < spanOf(sizes, strides).offset())
    op->setAttr(op.getStrideAttrName(), aten::encode(op.getContext(), dense));
}

struct LayOutWeightsPass : aten::ThrowingPass<impl::LayOutWeightsBase<LayOutWeightsPass>> {
  void runOrThrow() override {
    getOperation().walk(closeGaps);
    aten::Weights *weights = aten::WeightStore::in(&getContext());
    if (!weights)
      return;
    aten::dropUnusedWeights(getOperation(), *weights);
    // A file of weights need not have kept their strides.
    getOperation().walk([&](aten::WeightOp op) {
      if (auto found = weights->find(op.getKey()); found != weights->end())
        found->second = withStrides(found->second, op.getSize(), stridesOf(op));
    });
  }
};

} // namespace
} // namespace atenc
