#include "dialects/aten/ThrowingPass.h"
#include "lib/codegen/Launches.h"
#include "lib/targets/hpu/Passes.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_LAUNCHRECIPES
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;

namespace atenc::hpu {
namespace {

Shape sizesUsedBy(kernel::GroupOp group) {
  Shape sizes;
  for (auto call : group.getOps<kernel::CallOp>())
    for (const SymInt &size : kernel::sizesUsedBy(call))
      if (!llvm::is_contained(sizes, size))
        sizes.push_back(size);
  return sizes;
}

struct LaunchRecipesPass : aten::ThrowingPass<impl::LaunchRecipesBase<LaunchRecipesPass>> {
  void runOrThrow() override {
    SmallVector<kernel::GroupOp> groups;
    getOperation().walk([&](kernel::GroupOp group) { groups.push_back(group); });
    auto recipes = llvm::to_vector(getOperation().getOps<RecipeOp>());
    if (recipes.size() != groups.size())
      aten::refuse("expects a recipe for each group, as --hpu-lower-kernels gives");
    for (auto [position, group, recipe] : llvm::enumerate(groups, recipes))
      codegen::replaceWithLaunch(group, {.phases = {{.entry = entryOfRecipe(position), .tasks = 1}},
                                         .sizes = sizesUsedBy(group),
                                         .sharedBytes = recipe.getWorkspace().value_or(0)});
  }
};

} // namespace
} // namespace atenc::hpu
