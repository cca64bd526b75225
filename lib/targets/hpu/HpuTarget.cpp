#include "lib/targets/hpu/HpuTarget.h"

#include "lib/targets/hpu/Passes.h"
#include "lib/targets/hpu/emit/Encode.h"
#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::hpu {
namespace {

class HpuTarget : public compiler::Target {
public:
  explicit HpuTarget(std::string machine) : machine_(std::move(machine)) {}

  std::string device() const override { return deviceName.str(); }

  void addPrimitivePasses(OpPassManager &passes) const override {
    passes.addNestedPass<func::FuncOp>(createMoveToHost());
    passes.addNestedPass<func::FuncOp>(createExpandPrimitives({machine_}));
  }

  unsigned maxKernelInputs() const override { return maxTensors - 1; }

  void addKernelPasses(OpPassManager &passes) const override {
    passes.addNestedPass<func::FuncOp>(createGroupKernels());
    passes.addPass(createLowerKernels({machine_}));
    OpPassManager &recipes = passes.nest<RecipeOp>();
    recipes.addPass(createOverlap());
    recipes.addPass(createPlaceInSram({machine_}));
    recipes.addPass(createPlanWorkspace());
    recipes.addPass(createSynchronize());
  }

  void schedule(func::FuncOp, compiler::Weights &) const override {}

  /// Every kernel is in a group, so there is none.
  compiler::CompiledKernels compile(ArrayRef<kernel::CallOp>) const override { return {}; }

  compiler::CompiledKernels compileGroups(ArrayRef<kernel::GroupOp> groups) const override {
    compiler::CompiledKernels compiled;
    compiled.code.image = encodeImage(imageOf(groups.front(), compiled.launches));
    for (size_t recipe = 0; recipe < groups.size(); ++recipe)
      compiled.code.entries.push_back(concat("recipe", recipe));
    return compiled;
  }

  std::string emit(std::string_view stage, ArrayRef<kernel::CallOp> kernels) const override {
    if (stage != "asm")
      fail(StatusCode::InvalidArgument, "the hpu-sim target has no stage '", stage, "'");
    std::vector<runtime::Launch> launches;
    return kernels.empty() ? "" : listingOf(imageOf(kernels.front(), launches));
  }

private:
  /// Of the module around `op`, whose recipes are in the order of its groups.
  runtime::hpu::Image imageOf(Operation *op, std::vector<runtime::Launch> &launches) const {
    runtime::hpu::Image image{machine_};
    for (auto recipe : op->getParentOfType<ModuleOp>().getOps<RecipeOp>())
      launches.push_back(encodeRecipe(recipe, image));
    return image;
  }

  std::string machine_;
};

} // namespace

std::unique_ptr<compiler::Target> createTarget(const std::filesystem::path &machine) {
  return std::make_unique<HpuTarget>(Machine::read(machine).description);
}

} // namespace atenc::hpu
