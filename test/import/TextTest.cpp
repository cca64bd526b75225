#include "lib/compiler/Source.h"
#include "runtime/base/Error.h"
#include "test/import/Support.h"

namespace atenc::test {
namespace {

using Text = WithFolder;
constexpr StatusCode invalid = StatusCode::InvalidModel;

TEST_F(Text, ASavedModelReadsBackTheSame) {
  for (const char *name :
       {"weights.pt2", "sizes.pt2", "constants.pt2", "items.pt2", "mutation.pt2", "fake.pt2"}) {
    Model model = orThrow(Model::load(fixture(name)));
    orThrow(compiler::saveModel(model, folder / "m.mlir"));
    Model read = orThrow(Model::load(folder / "m.mlir"));
    EXPECT_EQ(textOf(read), textOf(model));
    EXPECT_EQ(compiler::Source::of(read).weights.size(),
              compiler::Source::of(model).weights.size());
  }
}

TEST_F(Text, AFailedSaveLeavesNoText) {
  std::filesystem::create_directory(folder / "m.safetensors");
  Model model = orThrow(Model::load(fixture("weights.pt2")));
  EXPECT_EQ(compiler::saveModel(model, folder / "m.mlir").code(), StatusCode::Io);
  EXPECT_FALSE(std::filesystem::exists(folder / "m.mlir"));
}

TEST_F(Text, AWeightOfAnotherShapeIsRefused) {
  orThrow(compiler::saveModel(orThrow(Model::load(fixture("weights.pt2"))), folder / "m.mlir"));
  EXPECT_THAT(Model::load(write("m.mlir", R"(func.func @main() {
    %w = aten.weight {key = "row", size = [4], dtype = "f32", device = "cpu"}
    return
  })")),
              failsWith(invalid, "'row' to be f32[4], but it is f32[3]"));
}

TEST_F(Text, WindowsLineEndsAndAByteOrderMarkAreTolerated) {
  EXPECT_THAT(textOf(Model::load(write("m.mlir", "\xEF\xBB\xBF// A comment\r\nfunc.func @f() {\r\n"
                                                 "  return\r\n}\r\n"))),
              HasSubstr("func.func @f()"));
}

TEST_F(Text, ErrorsNameTheFileAndLine) {
  EXPECT_THAT(Model::load(write("m.mlir", "func.func @f() {\r\n  what\r\n}")),
              failsWith(invalid, "m.mlir:2: "));
}

TEST_F(Text, ExpectsOneFunctionOfAtenOps) {
  auto load = [&](const std::string &text) { return Model::load(write("m.mlir", text)); };
  EXPECT_THAT(load("// nothing"), failsWith(invalid, "expects one function"));
  EXPECT_THAT(load("func.func @f() { return } func.func @g() { return }"),
              failsWith(invalid, "expects one function"));
  EXPECT_THAT(load("func.func private @f()"), failsWith(invalid, "a body"));
  EXPECT_THAT(load("func.func @f(%x: f32) { return }"), failsWith(invalid, "one is f32"));
  EXPECT_THAT(load("func.func @f() { call @f() : () -> ()\n return }"),
              failsWith(invalid, "but has func.call"));
}

TEST_F(Text, DeepNestingIsRefused) {
  EXPECT_THAT(Model::load(write("m.mlir", "#a = " + std::string(100000, '['))),
              failsWith(StatusCode::Unsupported, "at most 256 levels of nested brackets"));
}

TEST_F(Text, InspectCountsOps) {
  orThrow(compiler::saveModel(orThrow(Model::load(fixture("no_grad.pt2"))), folder / "m.mlir"));
  EXPECT_THAT(orThrow(compiler::inspectModel(folder / "m.mlir")),
              AllOf(HasSubstr("x: f32[3] on cpu"), HasSubstr("1  aten.sin")));
}

} // namespace
} // namespace atenc::test
