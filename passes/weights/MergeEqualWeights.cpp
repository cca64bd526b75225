#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/weights/Passes.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Text.h"

namespace atenc {
#define GEN_PASS_DEF_MERGEEQUALWEIGHTS
#include "passes/weights/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

/// Smaller weights keep their names. A file stores equal ones once anyway, if they are laid out
/// alike.
constexpr size_t minBytes = 16 << 10;

StringRef bytesIn(const Tensor &data) { return textOf(runtime::memoryOf(data)); }

struct MergeEqualWeightsPass : ThrowingPass<impl::MergeEqualWeightsBase<MergeEqualWeightsPass>> {
  void runOrThrow() override {
    bool hasCodes = false;
    getOperation().walk([&](WeightOp weight) {
      hasCodes |= weight.getDtype() == DType::I8 && constantDataOf(weight);
    });
    if (!hasCodes)
      return;
    // Weights that differ nearly always do so in their first bytes, so comparing is quick.
    DenseMap<std::pair<Type, Attribute>, std::map<StringRef, std::string>> keys;
    getOperation().walk([&](WeightOp weight) {
      const Tensor *data = constantDataOf(weight);
      if (!data || bytesIn(*data).size() < minBytes)
        return;
      auto &alike = keys[{weight.getType(), weight->getAttr(weight.getStrideAttrName())}];
      const std::string &key = alike.try_emplace(bytesIn(*data), weight.getKey()).first->second;
      weight->setAttr(weight.getKeyAttrName(), encode(&getContext(), key));
    });
    dropUnusedWeights(getOperation(), *WeightStore::in(&getContext()));
  }
};

} // namespace
} // namespace atenc::aten
