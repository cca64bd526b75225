#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_TILEMATMULS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

namespace atenc::cpu {
namespace {

struct TileMatmulsPass : aten::ThrowingPass<impl::TileMatmulsBase<TileMatmulsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    Processor processor = Processor::named(cpu);
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice)) {
      if (!kernel::hasContraction(call))
        continue;
      MatmulShape shape(call, processor);
      kernel::decide(shape.contract, shape.tile());
    }
  }
};

} // namespace
} // namespace atenc::cpu
