// A whole target in one file: a pass, a format of code and a device, which register themselves.
// Its kernels are f32 arithmetic on elements at one position, written as postfix programs.

#include "dialects/aten/ThrowingPass.h"
#include "dialects/kernel/analysis/Access.h"
#include "lib/codegen/Launches.h"
#include "lib/compiler/Target.h"
#include "lib/compiler/Tooling.h"
#include "runtime/base/Memory.h"
#include "runtime/exec/Device.h"
#include "test/compiler/Fixture.h"

#include "mlir/Pass/Pass.h"

#include <cstring>
#include <sstream>

namespace atenc {
namespace {

using mlir::ModuleOp;
using mlir::Value;

std::string postfixOf(Value value, const SymInt &position) {
  mlir::Operation *op = value.getDefiningOp();
  if (auto load = llvm::dyn_cast<kernel::LoadOp>(op)) {
    SymInt index = kernel::Access::of(load).position;
    if (index == position || index == 0)
      return concat(index == 0 ? "scalar " : "element ",
                    llvm::cast<mlir::BlockArgument>(load.getBuffer()).getArgNumber(), " ");
  }
  if (auto constant = llvm::dyn_cast<mlir::arith::ConstantFloatOp>(op))
    return concat("constant ", constant.value().convertToFloat(), " ");
  if (!llvm::isa<mlir::arith::AddFOp, mlir::arith::MulFOp>(op))
    aten::unsupported(op->getName().getStringRef().str(), " on the toy");
  return postfixOf(op->getOperand(0), position) + postfixOf(op->getOperand(1), position) +
         (llvm::isa<mlir::arith::AddFOp>(op) ? "add 0 " : "multiply 0 ");
}

/// The name of a launch's entry is its whole program, so the target needs no image.
struct EmitPostfix
    : aten::ThrowingPass<mlir::PassWrapper<EmitPostfix, mlir::OperationPass<ModuleOp>>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmitPostfix)

  void runOrThrow() override {
    auto emitCall = [](kernel::CallOp call, const std::string &) -> codegen::Launch {
      auto stores = call.getOps<kernel::StoreOp>();
      if (!llvm::hasSingleElement(stores))
        aten::unsupported("a reduction on the toy");
      std::string program =
          postfixOf((*stores.begin()).getValue(), kernel::positionIn(call.getDomain()));
      return {.phases = {{.entry = program, .tasks = kernel::volumeOf(call.getDomain())}}};
    };
    auto emitRoutine = [](kernel::LibraryCallOp call, const std::string &) -> codegen::Launch {
      codegen::refuseRoutine(call);
    };
    codegen::lowerToLaunches(getOperation(), "toy", {emitCall, emitRoutine});
  }
};

struct ToyTarget : compiler::Target {
  compiler::TargetTraits traits() const override { return {.device = "toy", .host = "cpu"}; }

  void addPasses(compiler::Stage stage, mlir::OpPassManager &passes) const override {
    if (stage == compiler::Stage::Lowering)
      passes.addPass(std::make_unique<EmitPostfix>());
  }

  runtime::Code translate(ModuleOp module) const override {
    runtime::Code code;
    module.walk([&](kernel::LaunchOp launch) {
      if (launch.getDevice() == "toy")
        code.entries.push_back(
            llvm::cast<kernel::PhaseAttr>(launch.getPhases()[0]).getEntry().str());
    });
    return code;
  }

  std::string print(ModuleOp module, std::string_view) const override {
    return llvm::join(translate(module).entries, "\n");
  }
};

float evaluate(const std::string &program, void *const *buffers, std::int64_t position) {
  std::vector<float> stack;
  std::istringstream words(program);
  std::string word;
  for (float operand = 0; words >> word >> operand;) {
    if (word == "add" || word == "multiply") {
      float rhs = stack.back();
      stack.pop_back();
      stack.back() = word == "add" ? stack.back() + rhs : stack.back() * rhs;
    } else if (word == "constant") {
      stack.push_back(operand);
    } else {
      const auto *buffer = static_cast<float *>(buffers[static_cast<int>(operand)]);
      stack.push_back(buffer[word == "element" ? position : 0]);
    }
  }
  return stack.back();
}

struct ToyQueue : runtime::Queue {
  void begin(const RunOptions &, runtime::Profile *) override {}
  void end() noexcept override {}
  std::shared_ptr<void> allocate(std::int64_t bytes) override {
    return runtime::allocateHost(bytes);
  }
  void upload(void *to, const void *from, std::int64_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void *to, const void *from, std::int64_t bytes) override {
    std::memcpy(to, from, bytes);
  }

  std::optional<runtime::FailedCheck> launch(const runtime::PhaseCall &call) override {
    auto *result = static_cast<float *>(call.buffers[call.launch->buffers.size() - 1]);
    for (std::int64_t task = 0; task < call.tasks; ++task)
      result[task] = evaluate(*static_cast<std::string *>(call.entry), call.buffers, task);
    return std::nullopt;
  }
  std::optional<runtime::FailedCheck> wait() override { return std::nullopt; }
};

struct ToyDevice : runtime::Device {
  std::shared_ptr<void> allocate(std::int64_t bytes) override {
    return runtime::allocateHost(bytes);
  }

  std::shared_ptr<void> placeConstant(const Blob &data, bool) override {
    std::shared_ptr<void> copy = allocate(std::ssize(data.bytes));
    std::ranges::copy(data.bytes, static_cast<std::byte *>(copy.get()));
    return copy;
  }

  runtime::LoadedCode load(const runtime::Code &code) override {
    auto programs = std::make_shared<std::vector<std::string>>(code.entries);
    runtime::LoadedCode loaded{.owner = programs};
    for (std::string &program : *programs)
      loaded.entries.push_back(&program);
    return loaded;
  }

  std::unique_ptr<runtime::Queue> createQueue() override { return std::make_unique<ToyQueue>(); }
};

compiler::TargetDefinition defineToy() {
  return {.create = [](const compiler::TargetOptions &) -> std::unique_ptr<compiler::Target> {
    return std::make_unique<ToyTarget>();
  }};
}

runtime::Device &toyDevice() {
  static auto *device = new ToyDevice;
  return *device;
}

const compiler::TargetRegistration target({"toy"}, defineToy);
const runtime::DeviceRegistration device("toy", toyDevice);

class Toy : public CompilerTest {
protected:
  /// A function of a vector `%x` of any length and a scalar `%scale`, both exported on the CPU.
  Model modelWith(std::string_view body) const {
    std::ofstream(folder / "m.mlir") << R"(
      #n = #aten.int<symbol "n" min 2>
      !x = !aten.tensor<[#n], f32, "cpu">
      !scalar = !aten.tensor<[], f32, "cpu">
      func.func @main(%x: !x, %scale: !scalar) -> !x {)"
                                     << body << "return %result : !x }";
    return orThrow(Model::load(folder / "m.mlir"));
  }
};

TEST_F(Toy, RunsAModelFromItsFile) {
  // The target knows neither op, but only the primitives of their formulas.
  Model model = modelWith(R"(
      %squares = aten.square %x : !x
      %result = aten.addcmul %x, %squares, %scale : !x, !x, !scalar
  )");
  orThrow(orThrow(compile(model, {.target = "toy"})).save(folder / "m.atenc"));
  Executable loaded = orThrow(Executable::load(folder / "m.atenc"));
  EXPECT_THAT(firstOutput(loaded, {floats({3}, {1, 2, 3}), floats({}, {10})}),
              testing::ElementsAre(11, 42, 93));
  EXPECT_THAT(orThrow(compiler::emitStage(model, "asm", {.target = "toy"})),
              testing::HasSubstr("multiply"));
}

TEST_F(Toy, ItsRefusalReachesTheCaller) {
  Result<Executable> refused =
      compile(modelWith("%result = aten.sin %x : !x\n"), {.target = "toy"});
  EXPECT_EQ(refused.status().code(), StatusCode::Unsupported);
  EXPECT_EQ(refused.status().message(), "unsupported: math.sin on the toy");
}

} // namespace
} // namespace atenc
