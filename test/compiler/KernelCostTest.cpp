#include "test/compiler/Fixture.h"

namespace atenc {
namespace {

using KernelCost = CompilerTest;

TEST_F(KernelCost, ProfilesCountFlopsAndBytesAtTheSizesOfTheRun) {
  Executable executable = compiled(R"(
#n = #aten.int<symbol "n" min 2 max 1000>
!table = !aten.tensor<[1000, 8], f32, "cpu">
!ids = !aten.tensor<[#n], i64, "cpu">
!rows = !aten.tensor<[#n, 8], f32, "cpu">
!w = !aten.tensor<[8, 3], f32, "cpu">
!y = !aten.tensor<[#n, 3], f32, "cpu">
func.func @main(%table: !table, %ids: !ids, %w: !w) -> !y {
  %rows = aten.embedding %table, %ids : !table, !ids
  %y = aten.mm %rows, %w : !rows, !w
  return %y : !y
})");
  runtime::Profile profile;
  std::vector inputs{floats({1000, 8}, {1}), tensorOf<std::int64_t>(DType::I64, {5}, {0}),
                     floats({8, 3}, {1})};
  runtime::LoadedProgram::run(orThrow(executable.session()), 0, {inputs, {}, &profile});
  ASSERT_EQ(profile.launches.size(), 2U);
  // Only the rows that are looked up count, not the table.
  EXPECT_EQ(profile.launches[0].flops, 0);
  EXPECT_EQ(profile.launches[0].bytes, (5 * 8) + (2 * 5 * 8 * 4));
  EXPECT_EQ(profile.launches[1].flops, 2 * 5 * 8 * 3);
  EXPECT_EQ(profile.launches[1].bytes, ((5 * 8) + (8 * 3) + (5 * 3)) * 4);
}

} // namespace
} // namespace atenc
