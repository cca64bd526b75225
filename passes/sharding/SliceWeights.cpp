#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/sharding/Passes.h"
#include "runtime/collectives/Parts.h"

namespace atenc::dist {
#define GEN_PASS_DEF_SLICEWEIGHTS
#include "passes/sharding/Passes.h.inc"
} // namespace atenc::dist

using namespace mlir;

namespace atenc::dist {
namespace {

struct SliceWeightsPass : aten::ThrowingPass<impl::SliceWeightsBase<SliceWeightsPass>> {
  void runOrThrow() override {
    func::FuncOp function = getOperation();
    aten::Weights *weights = aten::WeightStore::in(&getContext());
    for (auto part : function.getOps<aten::WeightOp>()) {
      Attribute shape = part->removeAttr(attr::whole);
      if (!shape)
        continue;
      Mesh mesh = meshOf(function);
      Distribution shard =
          distributionIn(part->removeAttr(attr::placement), aten::decode<Shape>(shape), mesh);
      std::string key = part.getKey();
      std::string wholeKey = key.substr(0, key.size() - partKeySuffix.size());
      if (weights && weights->contains(wholeKey))
        weights->insert_or_assign(key, runtime::viewOfChunk(weights->at(wholeKey), shard.dim(),
                                                            shard.chunkSize().offset(), mesh.rank));
    }
  }
};

} // namespace
} // namespace atenc::dist
