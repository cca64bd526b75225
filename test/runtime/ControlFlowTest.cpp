#include "runtime/program/ProgramJson.h"
#include "test/runtime/Fixture.h"

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

BufferId unallocated(Builder &b) {
  b.entry().buffers.emplace_back(AllocatedBuffer{});
  return b.entry().buffers.size() - 1;
}

/// The steps that `build` adds, taken out of the program.
std::vector<Step> nested(Builder &b, const std::function<void()> &build) {
  std::vector<Step> outer = std::exchange(b.entry().steps, {});
  build();
  return std::exchange(b.entry().steps, std::move(outer));
}

/// Adds the steps for a new buffer that holds `x + y`, of one element.
BufferId sumOf(Builder &b, BufferId x, BufferId y) {
  BufferId sum = unallocated(b);
  b.entry().steps.emplace_back(Allocate{sum, 4});
  b.launch("add", {x, y, sum}, 1);
  return sum;
}

/// `(a, b) = (b, a + b)`, `n` times from 0 and 1. It gives `2 * a`.
Builder fibonacci() {
  SymInt n = SymInt::symbol("n"), turn = SymInt::symbol("turn");
  Builder b;
  b.number("n", n);
  BufferId first = unallocated(b), second = unallocated(b);
  b.entry().steps = {Define{turn, 0}, Forward{{b.constant({0}), b.constant({1})}, {first, second}}};
  std::vector<Step> body = nested(b, [&] {
    BufferId sum = sumOf(b, first, second);
    b.entry().steps.emplace_back(Forward{{sum, second}, {second, first}});
    b.entry().steps.emplace_back(Release{sum});
    b.entry().steps.emplace_back(Define{turn, turn + 1});
  });
  b.entry().steps.emplace_back(Loop{{}, lt(turn, n), body});
  b.launch("add", {first, first, b.output({1})}, 1);
  return b;
}

/// Gives `100 // n` if `n` is positive, and else -1; the first branch refuses 7.
Builder divider() {
  SymInt n = SymInt::symbol("n"), result = SymInt::symbol("result");
  Builder b;
  b.number("n", n);
  b.entry().steps.emplace_back(
      Branch{gt(n, 0),
             {Guard{both(gt(n, 0), ne(n, 7)), "refused"}, Define{result, floorDiv(100, n)}},
             {Define{result, -1}}});
  b.echo({result});
  return b;
}

TEST(ControlFlow, RunsOneBranchWithItsGuardsAndSizes) {
  EXPECT_THAT(valuesOf<std::int64_t>(divider().run({number(4)})[0]), ElementsAre(25));
  EXPECT_THAT(valuesOf<std::int64_t>(divider().run({number(0)})[0]), ElementsAre(-1));
  EXPECT_THAT(divider().runStatus({number(7)}), fails(CheckFailed, "refused"));
}

TEST(ControlFlow, ForwardsAllCarriedValuesAtOnce) {
  Executable executable = fibonacci().load();
  for (auto [turns, twice] : {std::pair(10, 110), {0, 0}, {1, 2}})
    EXPECT_THAT(valuesOf(orThrow(executable.run(std::vector{number(turns)}))[0]),
                ElementsAre(twice));
}

TEST(ControlFlow, EncodesNestedSteps) {
  for (const Builder &b : {fibonacci(), divider()}) {
    Program program = b.program;
    program.constants.clear();
    std::string plan = encodeProgram(program).plan;
    EXPECT_THAT(plan, HasSubstr("define"));
    EXPECT_EQ(encodeProgram(decodeProgram(plan, {})).plan, plan);
  }
}

TEST(ControlFlow, RefusesABufferThatOnlyOneBranchAllocates) {
  Builder b;
  b.output({1});
  b.entry().steps = {Branch{1, b.entry().steps, {}}};
  EXPECT_THAT(b.loadStatus(), fails(InvalidModel, "used before it is allocated"));
}

TEST(ControlFlow, RefusesALoopThatReleasesWhatItsNextTurnMayUse) {
  Builder b;
  BufferId buffer = b.output({1});
  b.entry().steps.emplace_back(Loop{{}, 0, {Release{buffer}}});
  EXPECT_THAT(b.loadStatus(), fails(InvalidModel, "a loop releases buffer 0"));
}

} // namespace
} // namespace atenc::runtime::testing
