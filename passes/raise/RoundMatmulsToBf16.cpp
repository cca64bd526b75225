#include "dialects/aten/Builders.h"
#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/kernel/Kernel.h"
#include "passes/raise/Passes.h"
#include "passes/raise/Rearrangement.h"

namespace atenc {
#define GEN_PASS_DEF_ROUNDMATMULSTOBF16
#include "passes/raise/Passes.h.inc"
} // namespace atenc

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::raise {
namespace {

/// With fewer multiplications by each element, rounding it in each run costs more than it saves.
constexpr int64_t minReuse = 32;

struct RoundMatmulsToBf16Pass
    : aten::ThrowingPass<impl::RoundMatmulsToBf16Base<RoundMatmulsToBf16Pass>> {
  void runOrThrow() override {
    aten::FunctionState state(getOperation());
    // Products of one input, such as Q, K and V, share its rounded copy.
    DenseMap<Value, Expr> rounded;
    getOperation().walk([&](aten::PrimMatmulOp matmul) {
      Expr product(matmul.getResult());
      std::array<Expr, 2> sources{matmul.getSelf(), matmul.getOther()};
      std::array<Rearrangement, 2> layouts;
      for (int64_t side : {0, 1}) {
        layouts[side].absorb(sources[side]);
        bool isFolded = sources[side].device() == aten::hostDevice &&
                        aten::constantDataOf(sources[side].value());
        if (sources[side].dtype() != DType::F32 ||
            (!isFolded && kernel::typicalValue(product.size(-1 - side)) < minReuse))
          return;
      }
      OpBuilder builder(matmul);
      aten::Scope scope(builder, matmul.getLoc(), state, product.device().str());
      for (int64_t side : {0, 1}) {
        Expr &copy = rounded[sources[side].value()];
        if (!copy || copy.value().getParentBlock() != matmul->getBlock())
          copy = aten::castTo(sources[side], DType::BF16);
        matmul.setOperand(side, layouts[side].apply(copy, 0).value());
      }
    });
  }
};

} // namespace
} // namespace atenc::raise
