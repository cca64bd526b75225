#include "test/runtime/Fixture.h"
#include <thread>

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

SymInt length() { return SymInt::symbol("n", {.min = 0}); }

/// Reverses `2 * x`, through the arena and both kinds of scratch.
Builder reverser() {
  SymInt n = length();
  Builder b;
  BufferId x = b.input("x", {n}), twice = b.arena(4 * n);
  b.launch("add", {x, x, twice}, n);
  Launch &launch = b.launch("stash", {twice, b.output({n})}, n, {n});
  launch.phases.push_back(b.phase("unstash", n));
  launch.sharedBytes = launch.threadBytes = 4 * n;
  return b;
}

void inThreads(int count, const std::function<void(int)> &body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i)
    threads.emplace_back(body, i);
}

TEST(Interpreter, DescribesInputsAndOutputs) {
  Executable executable = accumulator({2, length()}).load();
  EXPECT_TRUE(executable.inputs()[0].mutated);
  EXPECT_THAT(executable.inputs()[1].shape, ElementsAre(2, std::nullopt));
  EXPECT_EQ(executable.outputs()[0].name, "output_0");
}

TEST(Interpreter, PassesValuesThroughArenaAndScratch) {
  EXPECT_THAT(valuesOf(reverser().run({iota({4})}, {.threads = 3})[0]), ElementsAre(6, 4, 2, 0));
}

TEST(Interpreter, ReusesOneAlignedArena) {
  Builder b;
  b.launch("echoAddresses", {b.output({1}, DType::I64), b.arena(4096)}, 1);
  Executable executable = b.load();
  auto arena = [&] { return *orThrow(executable.run({}))[0].data<std::int64_t>(); };
  std::int64_t first = arena();
  Tensor wouldTakeItsPlace = iota({1024});
  EXPECT_EQ(arena(), first);
  EXPECT_EQ(first % 64, 0);
}

TEST(Interpreter, LeavesAnOutputToItsCallerAlone) {
  Executable executable = adder({2}).load();
  Tensor output = orThrow(executable.run(std::vector{iota({2}), iota({2})}))[0];
  EXPECT_EQ(output.owner().use_count(), 1);
}

TEST(Interpreter, BindsASizeThatDependsOnData) {
  SymInt u = SymInt::symbol("u", {0, 3});
  Builder b;
  BufferId x = b.input("x", {3}), count = b.input("count", {}, DType::I64);
  b.entry().steps.emplace_back(Bind{u, count});
  b.entry().steps.emplace_back(Guard{ne(u, 1), "expects no single element"});
  b.launch("add", {x, x, b.output({u})}, u);
  Executable executable = b.load();
  auto run = [&](int n) { return executable.run(std::vector{iota({3}), number(n)}); };
  EXPECT_THAT(valuesOf(orThrow(run(2))[0]), ElementsAre(0, 2));
  EXPECT_THAT(valuesOf(orThrow(run(0))[0]), ElementsAre());
  EXPECT_EQ(run(1).status().message(), "expects no single element");
  EXPECT_THAT(run(4).status(), fails(CheckFailed, "at most 3, but it is 4"));
}

TEST(Interpreter, BindingAConstantChecksIt) {
  Builder b;
  b.entry().steps.emplace_back(Bind{0, b.input("count", {}, DType::I64)});
  EXPECT_TRUE(b.runStatus({number(0)}).ok());
  EXPECT_THAT(b.runStatus({number(1)}), fails(CheckFailed, "but it is 1"));
}

TEST(Interpreter, ChecksGuardsOnSizesBeforeAnyKernel) {
  Builder b = accumulator({length()});
  b.entry().steps.emplace_back(Guard{gt(length(), 2), "too short", {"", "model.py:4"}});
  Tensor x = iota({2});
  EXPECT_THAT(b.runStatus({x, iota({2})}), fails(CheckFailed, "model.py:4: too short"));
  EXPECT_THAT(valuesOf(x), ElementsAre(0, 1));
}

TEST(Interpreter, ReportsTheLowestFailingTask) {
  Integers index(1000, 900);
  std::fill_n(index.begin(), 400, 1);
  index[400] = 200;
  Executable executable = gatherer().load();
  for (int trial = 0; trial < 200; ++trial)
    ASSERT_EQ(
        executable.run(std::vector{integers(index)}, {.threads = 1 + trial % 4}).status().message(),
        "model.py:12: aten.embedding: index 200 is out of range for size 4");
  EXPECT_THAT(valuesOf(orThrow(executable.run(std::vector{integers({3})}))[0]), ElementsAre(13));
}

TEST(Interpreter, StopsAfterAFailingPhase) {
  Builder b = gatherer();
  BufferId x = b.input("x", {1});
  b.launch("add", {x, x, x}, 1);
  Tensor witness = floats({1});
  EXPECT_THAT(b.runStatus({integers({4}), witness}), fails(CheckFailed, "index 4"));
  EXPECT_THAT(valuesOf(witness), ElementsAre(1));
}

TEST(Interpreter, AbsurdSizesAreOutOfMemory) {
  SymInt n = length();
  Builder output, arena, scratch;
  for (Builder *b : {&output, &arena, &scratch})
    b->number("n", n);
  output.output({n, n});
  arena.arena(n * n);
  scratch.launch("echoThread", {scratch.output({8}, DType::I64)}, 8).threadBytes = n * n;
  for (const Builder *b : {&output, &arena, &scratch})
    for (int bits : {25, 40})
      EXPECT_THAT(b->runStatus({number(1L << bits)}, {.threads = 2}),
                  fails(OutOfMemory, "out of memory"));
}

TEST(Interpreter, ConcurrentRunsKeepApart) {
  Executable executable = reverser().load();
  inThreads(6, [&](int thread) {
    for (std::int64_t trial = 0; trial < 200; ++trial) {
      std::int64_t n = 50 * std::int64_t{thread} + trial % 7;
      std::vector<float> got =
          valuesOf(orThrow(executable.run(std::vector{iota({n})}, {.threads = thread % 4}))[0]);
      for (std::int64_t i = 0; i < n; ++i)
        ASSERT_EQ(got[i], 2 * (n - 1 - i));
    }
  });
}

TEST(Interpreter, StateLastsAndLosesNoUpdate) {
  constexpr int count = 1000;
  Builder b;
  BufferId state = b.constant(std::vector<float>(count), true);
  BufferId ones = b.constant(std::vector<float>(count, 1));
  b.launch("add", {state, ones, state}, count);
  b.launch("add", {state, state, b.output({count})}, count);
  Executable executable = b.load();
  inThreads(4, [&](int) {
    for (int trial = 0; trial < 250; ++trial)
      orThrow(executable.run({}));
  });
  EXPECT_THAT(valuesOf(orThrow(executable.run({}))[0]), ::testing::Each(2002));
  EXPECT_THAT(valuesOf(b.run({})[0]), ::testing::Each(2));
}

TEST(Interpreter, ProfilesEachLaunch) {
  Executable executable = reverser().load();
  Profile profile;
  LoadedProgram::run(orThrow(executable.session()), 0, {std::vector{iota({4})}, {}, &profile});
  const std::vector<LaunchTime> &times = profile.launches;
  ASSERT_EQ(times.size(), 2U);
  EXPECT_EQ(times[0].launch->origin.op, "add");
  EXPECT_EQ(times[1].launch->origin.op, "stash");
}

TEST(Plan, RefusesWhatPointsNowhere) {
  auto statusAfter = [](const std::function<void(Program &, Launch &)> &damage) {
    Builder b = adder({2});
    damage(b.program, std::get<Launch>(b.entry().steps.back()));
    return b.loadStatus();
  };
  EXPECT_THAT(statusAfter([](auto &, auto &l) { l.buffers[0] = 9; }),
              fails(InvalidModel, "buffer 9"));
  EXPECT_THAT(statusAfter([](auto &, auto &l) { l.phases[0].entry = 9; }),
              fails(InvalidModel, "entry 9"));
  EXPECT_THAT(statusAfter([](auto &, auto &l) { l.sizes = {length()}; }),
              fails(InvalidModel, "before it is bound"));
  EXPECT_THAT(statusAfter([](auto &p, auto &) { p.entries[0].buffers[0] = InputBuffer{9}; }),
              fails(InvalidModel, "input 9"));
  EXPECT_THAT(statusAfter([](auto &p, auto &) { p.entries[0].buffers[0] = ConstantBuffer{9}; }),
              fails(InvalidModel, "constant 9"));
  EXPECT_THAT(statusAfter([](auto &p, auto &) { p.entries[0].buffers[0] = ArenaBuffer{64}; }),
              fails(InvalidModel, "offset 64"));
  EXPECT_THAT(
      statusAfter([](auto &p, auto &) { p.entries[0].steps.erase(p.entries[0].steps.begin()); }),
      fails(InvalidModel, "before it is allocated"));
  EXPECT_THAT(statusAfter([](auto &p, auto &) { p.target = "abacus"; }),
              fails(Unsupported, "unsupported target 'abacus'"));
}

} // namespace
} // namespace atenc::runtime::testing
