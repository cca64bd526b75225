#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/weights/Passes.h"
#include "runtime/base/Overlap.h"

namespace atenc {
#define GEN_PASS_DEF_MARKSTATE
#include "passes/weights/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc {
namespace {

/// Entries share by name, so a write would not reach the same memory under another name.
void expectNoOtherName(const aten::Weights &weights, const std::string &written) {
  auto state = weights.find(written);
  for (const auto &[name, tensor] : weights)
    if (state != weights.end() && name != written &&
        runtime::mayShareElements(state->second, tensor))
      aten::refuse("one entry writes to '", written, "', and another has that memory as '", name,
                   "'; export them so that it has one name");
}

struct MarkStatePass : aten::ThrowingPass<impl::MarkStateBase<MarkStatePass>> {
  void runOrThrow() override {
    if (llvm::hasSingleElement(getOperation().getOps<func::FuncOp>()))
      return;
    std::set<std::string> written;
    getOperation().walk([&](aten::WeightOp weight) {
      if (aten::isWrittenHere(weight))
        written.insert(weight.getKey());
    });
    getOperation().walk([&](aten::WeightOp weight) {
      if (written.contains(weight.getKey()) && !aten::isWrittenHere(weight))
        weight->setAttr(aten::attr::state, UnitAttr::get(&getContext()));
    });
    for (const std::string &name : written) {
      if (aten::isNamedByExport(name))
        aten::refuse("entries share state by its name, but export made up the name '", name,
                     "' for a tensor that is written to; give it one with register_buffer");
      if (const aten::Weights *weights = aten::WeightStore::in(&getContext()))
        expectNoOtherName(*weights, name);
    }
  }
};

} // namespace
} // namespace atenc
