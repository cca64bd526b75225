#include "test/runtime/Fixture.h"

#include <fstream>
#include <thread>

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

/// Large enough to be mapped, and to be split among threads.
constexpr std::int64_t count = 1 << 17;

/// `state += x`, in place and with an undo, and then gives `state[index]`.
Builder tally(float initial) {
  Builder b;
  BufferId state = b.constant(std::vector(count, initial), /*isState=*/true);
  b.program.constants.back().isZero = initial == 0;
  BufferId x = b.input("x", {4}), index = b.input("index", {1}, DType::I64);
  BufferId zeros = b.constant({0, 0, 0, 0}), saved = b.arena(16);
  b.launch("add", {state, zeros, saved}, 4);
  Launch restore = b.launch("add", {saved, zeros, state}, 4);
  b.entry().steps.back() = Undo{{restore}};
  b.launch("add", {state, x, state}, 4);
  b.launch("gather", {state, index, b.output({1})}, 1, {count}).checks = {{"no such element"}};
  return b;
}

float add(Session &session, float amount) {
  std::vector inputs{floats({amount, 0, 0, 0}), integers({0})};
  return valuesOf(orThrow(session.run(inputs)).at(0)).at(0);
}

std::int64_t mappedPages() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages;
}

class Sessions : public ::testing::TestWithParam<float> {};
INSTANTIATE_TEST_SUITE_P(InitialValue, Sessions, ::testing::Values(0.F, 7.F));

TEST_P(Sessions, AFailedRunIsUndone) {
  Session session = orThrow(tally(GetParam()).load().session());
  EXPECT_EQ(add(session, 1), GetParam() + 1);
  EXPECT_THAT(session.run({{floats({5, 5, 5, 5}), integers({-1})}}).status(),
              fails(CheckFailed, "no such element"));
  EXPECT_EQ(add(session, 1), GetParam() + 2);
}

TEST_P(Sessions, EightThreadsOpenCallForkAndDropThem) {
  Executable executable = tally(GetParam()).load();
  Session shared = orThrow(executable.session());
  constexpr int threads = 8, rounds = 40;
  {
    std::array<std::jthread, threads> callers;
    for (std::jthread &caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < rounds; ++round) {
          Session own = orThrow(executable.session());
          EXPECT_EQ(add(own, 2), GetParam() + 2);
          Session twin = orThrow(own.fork());
          orThrow(own.reset());
          EXPECT_EQ(add(twin, 1), GetParam() + 3);
          EXPECT_EQ(add(own, 1), GetParam() + 1);
          float total = add(shared, 1);
          orThrow(own.loadState(orThrow(orThrow(shared.fork()).state())));
          EXPECT_GE(add(own, 0), total);
        }
      });
    }
  }
  EXPECT_EQ(add(shared, 0), GetParam() + (threads * rounds));
}

TEST_P(Sessions, TenThousandInTurnLeaveNothingBehind) {
  Executable executable = tally(GetParam()).load();
  auto openAndCall = [&](int sessions) {
    for (int turn = 0; turn < sessions; ++turn) {
      Session session = orThrow(executable.session());
      ASSERT_EQ(add(session, 1), GetParam() + 1);
    }
  };
  openAndCall(100);
  std::int64_t before = mappedPages();
  openAndCall(10'000);
  // 100 bytes a session would show.
  EXPECT_LT(mappedPages() - before, 200);
}

TEST(Entries, AreChosenByName) {
  Builder b = adder({1});
  b.program.entries.push_back(b.entry());
  b.program.entries.back().name = "again";
  Session session = orThrow(b.load().session());
  std::vector inputs{floats({1}), floats({2})};
  EXPECT_THAT(valuesOf(orThrow(session.run("again", inputs)).at(0)), ElementsAre(3));
  EXPECT_THAT(session.run("never", inputs).status(),
              fails(InvalidArgument, "no entry 'never'; it has forward, again"));
  EXPECT_THAT(b.runStatus(inputs), fails(InvalidArgument, "expects the name of an entry"));
}

TEST(StateSlots, MustMatchTheirConstants) {
  Builder b = tally(0);
  b.program.stateSlots[0].shape = {count + 1};
  EXPECT_THAT(b.loadStatus(), fails(InvalidModel, "does not match"));
}

} // namespace
} // namespace atenc::runtime::testing
