// This program links the CPU's device and no other.

#include "runtime/base/Error.h"
#include "runtime/exec/Device.h"
#include "runtime/exec/LoadedProgram.h"

#include <gmock/gmock.h>

namespace atenc::runtime {
namespace {

TEST(Devices, AreThoseThatWereLinked) {
  EXPECT_THAT(Device::targets(), testing::ElementsAre("cpu"));
  EXPECT_TRUE(LoadedProgram::load({.target = "cpu", .entries = {{}}}).run({}));
}

TEST(Devices, AProgramForAnotherIsRefused) {
  EXPECT_THAT([] { LoadedProgram::load({.target = "hpu-sim"}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(
                  "unsupported target 'hpu-sim': this runtime does not have it, only cpu")));
}

} // namespace
} // namespace atenc::runtime
