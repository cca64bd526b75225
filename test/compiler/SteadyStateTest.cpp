// What a run costs beside its kernels, once an earlier one has warmed it up.

#include "runtime/base/Recycling.h"
#include "test/compiler/Fixture.h"

#include <atomic>
#include <malloc.h>
#include <sys/resource.h>

static std::atomic<std::int64_t> allocations = 0;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void *__libc_malloc(std::size_t size);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

/// Counts for the whole program, `operator new` included.
extern "C" void *malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

namespace atenc {
namespace {

using SteadyState = CompilerTest;

std::int64_t pageFaults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

TEST_F(SteadyState, AllocatesOnlyTheDescriptionsOfTheOutputs) {
  // With threads, scratch memory, an arena, and a value whose size depends on data.
  Executable executable = compiled(R"(
#n = #aten.int<symbol "n" min 2 max 1000>
#u = #aten.int<symbol "u" min 0 max 64000>
!x = !aten.tensor<[#n, 64], f32, "cpu">
!w = !aten.tensor<[64, 64], f32, "cpu">
!mask = !aten.tensor<[#n, 64], bool, "cpu">
!some = !aten.tensor<[#u], f32, "cpu">
!sum = !aten.tensor<[], f32, "cpu">
func.func @main(%x: !x, %w: !w) -> !x {
  %product = aten.mm %x, %w : !x, !w
  %mask = aten.gt %product, %x : !x, !x
  %some = aten.masked_select %product, %mask {aten.symbols = [#u]} : !x, !mask -> !some
  %sum = aten.sum %some : !some
  %y = aten.add %product, %sum : !x, !sum
  return %y : !x
})");
  Tensor w = floats({64, 64}, {1, -1, 2});
  std::vector longer{floats({500, 64}, {1, 2}), w}, shorter{floats({100, 64}, {1, 2}), w};
  // A worker allocates when it first gets a task, which may be in any run, so the fewest count.
  std::int64_t fewest = INT64_MAX;
  for (int round = 0; round < 10; ++round) {
    std::int64_t before = allocations;
    bool succeeded = executable.run(longer).ok() && executable.run(shorter).ok();
    fewest = std::min(fewest, allocations - before);
    ASSERT_TRUE(succeeded);
  }
  // In each run: the list of outputs, and the shape and the strides of the only one.
  EXPECT_EQ(fewest, 2 * 3);
}

TEST_F(SteadyState, DoesNotFaultOnALargeOutputOrReuseOneThatIsHeld) {
  // The C library would map a block of this size anew each time.
  Executable executable = compiled(R"(
!x = !aten.tensor<[1], f32, "cpu">
!y = !aten.tensor<[9000000], f32, "cpu">
func.func @main(%x: !x) -> !y {
  %y = aten.expand %x {size = [9000000]} : !x
  return %y : !y
})");
  auto run = [&](float value) {
    return orThrow(executable.run(std::array{floats({1}, {value})}, {.threads = 1})).at(0);
  };
  run(1);
  std::int64_t before = pageFaults();
  Tensor held = run(2);
  EXPECT_LT(pageFaults() - before, 8);
  run(3);
  EXPECT_EQ(*held.data<float>(), 2);
}

std::int64_t bytesInUse() { return static_cast<std::int64_t>(mallinfo2().hblkhd); }

TEST(Recycling, FreesIdleBlocksToMakeUpForANewOne) {
  runtime::freeIdleBlocks();
  std::int64_t before = bytesInUse();
  runtime::allocateRecycled(64 << 20);
  std::shared_ptr<void> other = runtime::allocateRecycled(65 << 20);
  EXPECT_GT(bytesInUse(), before + (65 << 20));
  EXPECT_LT(bytesInUse(), before + (73 << 20));
}

TEST(Recycling, KeepsNoMoreThanItsBound) {
  runtime::freeIdleBlocks();
  std::int64_t before = bytesInUse();
  std::vector<std::shared_ptr<void>> blocks(10);
  for (std::shared_ptr<void> &block : blocks)
    block = runtime::allocateRecycled(runtime::maxIdleBytes / 4);
  blocks.clear();
  EXPECT_GT(bytesInUse(), before);
  EXPECT_LE(bytesInUse(), before + runtime::maxIdleBytes);
  runtime::freeIdleBlocks();
  EXPECT_EQ(bytesInUse(), before);
}

} // namespace
} // namespace atenc
