#include "lib/compiler/Tooling.h"
#include "test/compiler/Fixture.h"

namespace atenc {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

using FoldConstants = CompilerTest;

std::vector<std::string> constantsOf(const Executable &executable) {
  std::vector<std::string> names;
  for (const runtime::Constant &constant : programOf(executable).constants)
    names.push_back(constant.name);
  return names;
}

constexpr std::string_view scaledLinear = R"(
!m = !aten.tensor<[2, 2], f32, "cpu">
!row = !aten.tensor<[2], f32, "cpu">
func.func @main(%x: !m) -> !m {
  %w = aten.weight {key = "w", size = [2, 2], dtype = "f32", device = "cpu"}
  %s = aten.weight {key = "s", size = [2], dtype = "f32", device = "cpu"}
  %squared = aten.mm %w, %w : !m, !m
  %scaled = aten.mul %squared, %s : !m, !row
  %transposed = aten.t %scaled : !m
  %y = aten.mm %x, %transposed : !m, !m
  return %y : !m
})";

TEST_F(FoldConstants, LeavesOnePackedWeightOfAChainOfKernels) {
  Executable executable =
      compiled(scaledLinear, {{"w", floats({2, 2}, {1, 2, 3, 4})}, {"s", floats({2}, {1, 10})}});
  EXPECT_THAT(launchesOf(executable), SizeIs(1));
  EXPECT_THAT(constantsOf(executable), ElementsAre(HasSubstr("folded 0 packed")));
  EXPECT_THAT(firstOutput(executable, {floats({2, 2}, {1, 0, 0, 1})}),
              ElementsAre(7, 15, 100, 220));
}

TEST_F(FoldConstants, FoldsForACpuWhoseCodeCannotRunHere) {
  // No processor has both AMD's XOP and Intel's AVX-512, so at least one of these cannot run.
  for (const char *cpu : {"bdver2", "x86-64-v4"}) {
    compiled(scaledLinear, {{"w", floats({2, 2}, {1})}, {"s", floats({2}, {1})}});
    setenv("ATENC_CPU", cpu, 1);
    Result<std::string> text =
        compiler::emitStage(orThrow(Model::load(folder / "m.mlir")), "kernels", {});
    unsetenv("ATENC_CPU");
    EXPECT_THAT(orThrow(text), HasSubstr("folded 0"));
  }
}

TEST_F(FoldConstants, GivesAReturnedConstantMemoryOfItsOwn) {
  Executable executable = compiled(R"(
!m = !aten.tensor<[2, 2], f32, "cpu">
func.func @main() -> !m {
  %w = aten.weight {key = "w", size = [2, 2], dtype = "f32", device = "cpu"}
  %squared = aten.mm %w, %w : !m, !m
  %cubed = aten.mm %squared, %w : !m, !m
  return %cubed : !m
})",
                                   {{"w", floats({2, 2}, {1})}});
  EXPECT_THAT(launchesOf(executable), SizeIs(1));
  *orThrow(executable.run({})).at(0).data<float>() = -1;
  EXPECT_THAT(firstOutput(executable, {}), Each(4));
}

TEST_F(FoldConstants, ScattersIntoAFreshCopyInEachRun) {
  Executable executable = compiled(R"(
!v = !aten.tensor<[2], f32, "cpu">
!i = !aten.tensor<[2], i64, "cpu">
func.func @main(%x: !v, %at: !i) -> !v {
  %w = aten.weight {key = "w", size = [2], dtype = "f32", device = "cpu"}
  %doubled = aten.add %w, %w : !v, !v
  %sum = aten.scatter_add %doubled, %at, %x {dim = 0} : !v, !i, !v
  %y = aten.neg %sum : !v
  return %y : !v
})",
                                   {{"w", floats({2}, {1, 2})}});
  std::vector inputs{floats({2}, {10, 20}), tensorOf<std::int64_t>(DType::I64, {2}, {1})};
  for (int run = 0; run < 2; ++run)
    EXPECT_THAT(firstOutput(executable, inputs), ElementsAre(-2, -34));
}

constexpr std::string_view constantScatter = R"(
!m = !aten.tensor<[2, 2], f32, "cpu">
!i = !aten.tensor<[2, 2], i64, "cpu">
func.func @main(%x: !m) -> !m {
  %w = aten.weight {key = "w", size = [2, 2], dtype = "f32", device = "cpu"}
  %at = aten.weight {key = "at", size = [2, 2], dtype = "i64", device = "cpu"}
  %sum = aten.scatter_add %w, %at, %w {dim = 0} : !m, !i, !m
  %y = aten.add %sum, %x : !m, !m
  return %y : !m
})";

TEST_F(FoldConstants, FoldsAScatterOfConstants) {
  Executable executable =
      compiled(constantScatter, {{"w", floats({2, 2}, {1, 2, 3, 4})},
                                 {"at", tensorOf<std::int64_t>(DType::I64, {2, 2}, {0})}});
  EXPECT_THAT(launchesOf(executable), SizeIs(1));
  EXPECT_THAT(firstOutput(executable, {floats({2, 2}, {100})}), ElementsAre(105, 108, 103, 104));
}

TEST_F(FoldConstants, LeavesAFailingCheckToTheRun) {
  Executable executable =
      compiled(constantScatter, {{"w", floats({2, 2}, {1})},
                                 {"at", tensorOf<std::int64_t>(DType::I64, {2, 2}, {41})}});
  Status status = executable.run(std::array{floats({2, 2}, {0})}).status();
  EXPECT_EQ(status.code(), StatusCode::CheckFailed);
  EXPECT_THAT(status.message(), HasSubstr("41"));
}

TEST_F(FoldConstants, ReadsStateInEachRun) {
  Executable executable = compiled(R"(
!m = !aten.tensor<[2, 2], f32, "cpu">
func.func @main(%x: !m) -> !m {
  %w = aten.weight {key = "w", size = [2, 2], dtype = "f32", device = "cpu"}
  %squared = aten.mm %w, %w : !m, !m
  %y = aten.mm %x, %squared : !m, !m
  %next = aten.add_ %w, %x : !m, !m
  return %y : !m
})",
                                   {{"w", floats({2, 2}, {1})}});
  EXPECT_THAT(firstOutput(executable, {floats({2, 2}, {1})}), Each(4));
  EXPECT_THAT(firstOutput(executable, {floats({2, 2}, {1})}), Each(16));
}

TEST_F(FoldConstants, KeepsQuantisedWeightsSmall) {
  Executable executable = compiled(R"(
!x = !aten.tensor<[1, 2048], f32, "cpu">
!q = !aten.tensor<[2048, 2048], i8, "cpu">
!w = !aten.tensor<[2048, 2048], f32, "cpu">
func.func @main(%x: !x) -> !x {
  %q = aten.weight {key = "q", size = [2048, 2048], dtype = "i8", device = "cpu"}
  %half = aten.number {value = 0.5}
  %w = aten.mul %q, %half : !q, !aten.number<f64>
  %y = aten.mm %x, %w : !x, !w
  return %y : !x
})",
                                   {{"q", tensorOf<std::int8_t>(DType::I8, {2048, 2048}, {3})}});
  EXPECT_THAT(constantsOf(executable), ElementsAre(HasSubstr("as nibbles")));
  EXPECT_THAT(firstOutput(executable, {floats({1, 2048}, {1})}), Each(3072));
}

} // namespace
} // namespace atenc
