#include "runtime/base/Error.h"
#include "test/targets/cpu/llvm/Harness.h"

#include "llvm/ADT/ScopeExit.h"

#include <gmock/gmock.h>

namespace atenc::cpu::test {
using namespace testing;

TEST(Machine, HostAgreesWithTheProcessor) {
  Machine machine = machineNamed("");
  EXPECT_THAT(machine.features, Contains("sse2"));
  EXPECT_EQ(machine.hasFma, __builtin_cpu_supports("fma") != 0);
  EXPECT_EQ(machine.vectorBytes >= 32, __builtin_cpu_supports("avx2") != 0);
}

TEST(Machine, NameDecidesRegistersAndFeatures) {
  Machine old = machineNamed("x86-64-v2");
  EXPECT_EQ(old.vectorBytes, 16);
  EXPECT_FALSE(old.hasFma);
  EXPECT_THAT(old.features, AllOf(Contains("sse4.1"), Not(Contains("avx"))));
  EXPECT_EQ(machineNamed("znver3").vectorBytes, 32);
  Machine wide = machineNamed("x86-64-v4");
  EXPECT_EQ(wide.vectorBytes, 64);
  EXPECT_EQ(wide.vectorRegisters, 32);
  EXPECT_TRUE(wide.hasFma);
}

static Machine machineWithVectorBytes(const char *bytes) {
  setenv("ATENC_VECTOR_BYTES", bytes, /*replace=*/1);
  llvm::scope_exit restore([] { unsetenv("ATENC_VECTOR_BYTES"); });
  return machineNamed("znver3");
}

TEST(Machine, VectorsMayBeWiderThanRegisters) {
  Machine machine = machineWithVectorBytes("64");
  EXPECT_EQ(machine.vectorBytes, 64);
  EXPECT_EQ(machine.vectorRegisters, 32);
  EXPECT_EQ(machine.registerBytes, 32);
  EXPECT_EQ(machine.features, machineNamed("znver3").features);
}

TEST(Machine, OddVectorWidthIsAnError) {
  EXPECT_THAT([] { machineWithVectorBytes("48"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("ATENC_VECTOR_BYTES"), HasSubstr("'48'"))));
}

TEST(Machine, UnknownNameIsAnError) {
  EXPECT_THAT([] { machineNamed("z80"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("ATENC_CPU"), HasSubstr("'z80'"))));
}

} // namespace atenc::cpu::test
