#include "lib/compiler/Target.h"
#include "lib/targets/hpu/Passes.h"
#include "lib/targets/hpu/emit/Encode.h"
#include "runtime/base/Error.h"

using namespace mlir;
using atenc::compiler::Stage;

namespace atenc::hpu {
namespace {

class HpuTarget : public compiler::Target {
public:
  /// For the machine that a JSON file describes, or the default one if the path is empty.
  explicit HpuTarget(const std::filesystem::path &machine)
      : machine_(Machine::read(machine).description) {}

  compiler::TargetTraits traits() const override {
    return {.device = deviceName.str(),
            .host = "cpu",
            .routines = {"sort"},
            .maxKernelInputs = maxTensors - 1,
            .gainsByBf16 = true};
  }

  void addPasses(Stage stage, OpPassManager &passes) const override {
    if (stage == Stage::Primitives) {
      passes.addNestedPass<func::FuncOp>(createMoveToHost());
      passes.addNestedPass<func::FuncOp>(createExpandPrimitives({machine_}));
    } else if (stage == Stage::Kernels) {
      passes.addNestedPass<func::FuncOp>(createGroupKernels());
      passes.addPass(createLowerKernels({machine_}));
      OpPassManager &recipes = passes.nest<RecipeOp>();
      recipes.addPass(createOverlap());
      recipes.addPass(createPlaceInSram({machine_}));
      recipes.addPass(createPlanWorkspace());
      recipes.addPass(createSynchronize());
    } else if (stage == Stage::Lowering) {
      passes.addPass(createLaunchRecipes());
    }
  }

  runtime::Code translate(ModuleOp module) const override {
    runtime::hpu::Image image = imageOf(module);
    if (image.recipes.empty())
      return {};
    runtime::Code code{.image = encodeImage(image)};
    for (size_t recipe = 0; recipe < image.recipes.size(); ++recipe)
      code.entries.push_back(entryOfRecipe(recipe));
    return code;
  }

  std::string print(ModuleOp module, std::string_view form) const override {
    if (form != "asm")
      fail(StatusCode::InvalidArgument, "the hpu-sim target has no stage '", form, "'");
    runtime::hpu::Image image = imageOf(module);
    return image.recipes.empty() ? "" : listingOf(image);
  }

private:
  /// The module's recipes are in the order of their launches.
  runtime::hpu::Image imageOf(ModuleOp module) const {
    runtime::hpu::Image image{machine_};
    auto recipe = module.getOps<RecipeOp>().begin();
    module.walk([&](kernel::LaunchOp launch) {
      if (launch.getDevice() == deviceName)
        encodeRecipe(*recipe++, launch.getSizes(), image);
    });
    return image;
  }

  std::string machine_;
};

compiler::TargetDefinition define() {
  return {
      .create = [](const compiler::TargetOptions &options) -> std::unique_ptr<compiler::Target> {
        return std::make_unique<HpuTarget>(options.machine);
      },
      .registerPasses =
          [](DialectRegistry &dialects) {
            registerHpuPasses();
            dialects.insert<HpuDialect>();
          },
      .optionalPasses = {"hpu-overlap", "hpu-place-in-sram"},
      .takesMachineFile = true};
}

} // namespace

extern "C" const compiler::TargetRegistration atencHpuTarget({"hpu-sim"}, define);

} // namespace atenc::hpu
