#include "dialects/aten/Scope.h"
#include "dialects/aten/WeightStore.h"
#include "lib/codegen/Parallel.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"
#include "runtime/base/Memory.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;

namespace atenc::cpu {
namespace {

/// The layout of a weight's matrices. Offsets and strides are in elements.
struct Matrices {
  std::vector<int64_t> starts;
  int64_t depth = 0, columns = 0, depthStride = 0, columnStride = 0;
  /// How many consecutive K steps are adjacent within each column of a panel: 2 for bf16 pairs.
  int64_t group = 1;

  /// [matrix, panel, K, column within the panel].
  std::vector<int64_t> packedShape(int64_t pitch) const {
    return {std::ssize(starts), llvm::divideCeilSigned(columns, pitch), depth, pitch};
  }
};

/// Lays packed weights end to end on huge pages. Every run streams through all of them, which on
/// small pages would miss the TLB every few kilobytes.
class PanelMemory {
public:
  Tensor allocate(DType dtype, const std::vector<int64_t> &shape) {
    int64_t bytes = runtime::aligned(llvm::product_of(shape) * bytesOf(dtype));
    if (!block_ || bytes > std::ssize(free_)) {
      // Pages that are never touched cost nothing.
      int64_t size = std::max<int64_t>(bytes, 64 << 20);
      block_ = runtime::allocateOnHugePages(size);
      free_ = {static_cast<std::byte *>(block_.get()), static_cast<size_t>(size)};
    }
    std::byte *data = std::exchange(free_, free_.subspan(bytes)).data();
    return orThrow(Tensor::view(data, dtype, shape, {}, block_));
  }

private:
  std::shared_ptr<void> block_;
  std::span<std::byte> free_;
};

/// Empty unless all of the sizes are constants.
std::optional<Matrices> matricesOf(const MatmulShape &shape, const kernel::Loops &batch) {
  const SymInt &index = shape.byPanels.position;
  Shape extents = kernel::extentsOf(batch);
  Shape facts{shape.depth.extent, shape.column.extent, index.strideOf(shape.depth.name).value_or(0),
              index.strideOf(shape.column.name).value_or(0), numel(extents)};
  if (!llvm::all_of(facts, std::mem_fn(&SymInt::isConstant)))
    return std::nullopt;
  Matrices matrices{{}, facts[0].offset(), facts[1].offset(), facts[2].offset(), facts[3].offset()};
  for (int64_t matrix = 0; matrix < facts[4].offset(); ++matrix) {
    SymInt start = index.substitute(shape.depth.name, 0).substitute(shape.column.name, 0);
    for (auto [loop, position] : llvm::zip(batch, delinearize(matrix, extents)))
      start = start.substitute(loop.name, position);
    if (!start.isConstant())
      return std::nullopt;
    matrices.starts.push_back(start.offset());
  }
  return matrices;
}

template <typename Element>
void packPanel(const Element *source, Element *panel, const Matrices &matrices, int64_t columns,
               int64_t pitch) {
  int64_t group = matrices.group, columnStride = matrices.columnStride;
  for (int64_t k = 0; k < matrices.depth; k += group, panel += group * pitch) {
    for (int64_t step = 0; step < group; ++step, source += matrices.depthStride)
      for (int64_t column = 0; column < columns; ++column)
        panel[(column * group) + step] = source[column * columnStride];
    std::fill(panel + (columns * group), panel + (pitch * group), Element());
  }
}

Tensor pack(MLIRContext *context, PanelMemory &memory, const Tensor &weight,
            const Matrices &matrices, int64_t pitch) {
  Tensor packed = memory.allocate(weight.dtype(), matrices.packedShape(pitch));
  int64_t panels = packed.shape()[1];
  auto packAs = [&]<typename Element>(Element) {
    codegen::forEachInParallel(*context, matrices.starts.size() * panels, [&](size_t task) {
      int64_t first = static_cast<int64_t>(task) % panels * pitch;
      packPanel(weight.data<Element>() + matrices.starts[task / panels] +
                    (first * matrices.columnStride),
                packed.data<Element>() + (task * matrices.depth * pitch), matrices,
                std::min(pitch, matrices.columns - first), pitch);
    });
  };
  int64_t bytes = bytesOf(weight.dtype());
  bytes == 8   ? packAs(int64_t())
  : bytes == 4 ? packAs(int32_t())
  : bytes == 2 ? packAs(int16_t())
               : packAs(int8_t());
  return packed;
}

void packOperand(kernel::CallOp call, aten::Weights *weights, const Processor &processor,
                 aten::FunctionState &state, PanelMemory &memory, llvm::StringMap<int> &opsByKey) {
  MatmulShape shape(call, processor);
  aten::WeightOp weight = shape.panelWeight();
  if (!weight || (weights && !weights->contains(weight.getKey())) ||
      !shape.byPanels.position.dependsOn(shape.column.name))
    return;
  kernel::Loops batch = kernel::loopsUsedBy({shape.byPanels.position}, shape.batch);
  std::optional<Matrices> matrices = matricesOf(shape, batch);
  if (!matrices)
    return;

  int64_t pitch = shape.panelColumns, group = matrices->group = shape.hasPairedRows ? 2 : 1;
  std::string key = concat(
      weight.getKey(), group == 1 ? " packed " : " packed in pairs ",
      Shape{matrices->depth, matrices->columns, matrices->depthStride, matrices->columnStride},
      " from ", Shape(matrices->starts.begin(), matrices->starts.end()));
  if (weights && !weights->contains(key))
    weights->emplace(
        key, pack(call.getContext(), memory, weights->at(weight.getKey()), *matrices, pitch));
  std::vector<int64_t> sizes = matrices->packedShape(pitch);
  Shape packedShape(sizes.begin(), sizes.end());

  OpBuilder builder(call);
  aten::Scope scope(builder, weight.getLoc(), state);
  SymInt column = shape.column.index(), step = shape.depth.index();
  SymInt index =
      linearize({kernel::positionIn(batch), floorDiv(column, pitch), floorDiv(step, group) * group,
                 mod(column, pitch) * group + mod(step, group)},
                rowMajorStrides(packedShape));
  shape.replaceOperand(
      shape.byPanels, aten::weight(key, packedShape, weight.getDtype(), weight.getDevice()).value(),
      index);
  kernel::decide(shape.contract, PackedAttr::get(call.getContext(), shape.column.name));
  if (!weight->use_empty())
    return;
  // Free the unpacked weight right away, so that the model is never in memory in both layouts.
  if (--opsByKey[weight.getKey()] == 0 && weights)
    weights->erase(weight.getKey());
  weight.erase();
}

struct PackWeightsPass : aten::ThrowingPass<impl::PackWeightsBase<PackWeightsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    Processor processor = Processor::named(cpu);
    aten::Weights *weights = aten::WeightStore::in(&getContext());
    aten::FunctionState state(getOperation());
    PanelMemory memory;
    llvm::StringMap<int> opsByKey;
    getOperation().walk([&](aten::WeightOp weight) { ++opsByKey[weight.getKey()]; });
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice))
      if (kernel::hasContraction(call))
        packOperand(call, weights, processor, state, memory, opsByKey);
  }
};

} // namespace
} // namespace atenc::cpu
