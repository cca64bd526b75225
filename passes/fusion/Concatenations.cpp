#include "passes/fusion/Concatenations.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/Kernel.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {
namespace {

/// Each part costs a launch, and should be written in whole cache lines.
constexpr int64_t minPartElements = 4096, minRun = 16;

struct Part {
  Expr tensor;
  int64_t dim;
  SymInt start;
};

/// What `gather` places in its result, if it only shifts its source along one dimension.
std::optional<Part> partOf(aten::PrimGatherOp gather, const Shape &shape) {
  Expr source(gather.getSource());
  if (Expr(gather.getOnlyIf()) || makesChecks(gather) || gather.getWrap() ||
      Expr(gather.getResult()).shape() != shape || source.rank() != std::ssize(shape))
    return std::nullopt;
  auto differs = llvm::mismatch(shape, source.shape()).first;
  Part part{source, differs - shape.begin(), 0};
  if (differs == shape.end() || aten::withSize(source.shape(), part.dim, *differs) != shape)
    return std::nullopt;
  Shape index;
  for (const SymInt &size : shape)
    index.push_back(SymInt::index(concat("i", index.size()), size));
  for (auto [dim, tensor] : llvm::enumerate(gather.getIndices())) {
    std::optional<SymInt> read = aten::symbolicElement(tensor, broadcastIndex(tensor, index));
    if (read && std::cmp_equal(dim, part.dim))
      part.start = index[dim] - *read;
    else if (read != index[dim])
      return std::nullopt;
  }
  return part;
}

/// Empty unless the chain of gathers from `root` covers its result with one part after another.
std::vector<Part> partsOf(Operation *root, const FusionPlan &plan) {
  const Shape &shape = Expr(root->getResult(0)).shape();
  std::vector<Part> parts;
  SymInt end = 0;
  for (auto gather = dyn_cast<aten::PrimGatherOp>(root); gather;
       gather = gather.getOtherwise().getDefiningOp<aten::PrimGatherOp>()) {
    std::optional<Part> part = partOf(gather, shape);
    if (!part || part->start != end ||
        (!parts.empty() && (part->dim != parts[0].dim || plan.isStored(gather))))
      return {};
    end += part->tensor.size(part->dim);
    parts.push_back(*part);
  }
  return !parts.empty() && end == shape[parts[0].dim] ? parts : std::vector<Part>();
}

/// A call that gives memory, and writes nothing to it.
Value allocate(OpBuilder &builder, Value like, const Shape &strides) {
  Expr tensor(like);
  MLIRContext *context = builder.getContext();
  auto call = kernel::CallOp::create(builder, aten::locationOfParts(like.getDefiningOp()),
                                     like.getType(), ValueRange(), nullptr,
                                     kernel::Loops{{"i0", 0}}, /*ordered=*/false, nullptr, nullptr);
  call.getRegion().emplaceBlock().addArgument(
      kernel::BufferType::get(context, kernel::elementTypeOf(tensor.dtype(), context),
                              spanOf(tensor.shape(), strides)),
      call.getLoc());
  return call;
}

} // namespace

Operation *scatterParts(Operation *root, FusionPlan &plan, aten::FunctionState &state) {
  if (!isa<aten::PrimGatherOp>(root))
    return nullptr;
  Expr result(root->getResult(0));
  std::vector<Part> parts = partsOf(root, plan);
  Shape strides = plan.stridesOf(result.value());
  if (parts.empty() || result.device() != aten::hostDevice)
    return nullptr;
  int64_t dim = parts.front().dim, count = std::ssize(parts);
  if (kernel::typicalValue(result.numel()) < minPartElements * count ||
      kernel::typicalValue(result.size(dim) * strides[dim]) < minRun * count)
    return nullptr;

  OpBuilder builder(root);
  aten::Scope scope(builder, aten::locationOfParts(root), state);
  Value joined = allocate(builder, result.value(), strides);
  plan.setStrides(joined, strides);
  for (const Part &part : parts) {
    std::vector<Expr> indices = aten::indicesOf(part.tensor.shape());
    indices[part.dim] = indices[part.dim] + part.start;
    joined = aten::primScatter(joined, indices, part.tensor, {}, {}, {}, /*wrap=*/false,
                               /*distinct=*/true)
                 .value();
    plan.store(joined.getDefiningOp());
    plan.setStrides(joined, strides);
  }
  root->getResult(0).replaceAllUsesWith(joined);
  return joined.getDefiningOp();
}

} // namespace atenc::fusion
