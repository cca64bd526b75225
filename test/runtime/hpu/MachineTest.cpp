#include "runtime/devices/hpu/Machine.h"

#include "test/runtime/Fixture.h"

namespace atenc::runtime::hpu {
namespace {

TEST(HpuMachine, KeepsTheDefaultsOfWhatAFileLeavesOut) {
  Machine machine = Machine::parse(Machine::parse(R"({"tpc": {"cores": 12}})").description);
  EXPECT_EQ(machine.tpc.cores, 12);
  EXPECT_EQ(machine.tpc.hertz, Machine::parse().tpc.hertz);
  EXPECT_EQ(machine.sram.bytes, 48 << 20);
}

TEST(HpuMachine, NamesWhatIsWrong) {
  for (auto [json, problem] : std::initializer_list<std::pair<const char *, const char *>>{
           {R"({"tpc": {"core": 12}})", "there is no parameter /tpc/core"},
           {R"({"tpc": 12})", "expects an object at /tpc"},
           {R"({"tpc": {"cores": 0}})", "expects /tpc/cores to be a number from 1"},
           {R"({"tpc": {"cores": 1.5}})", "expects /tpc/cores to be a whole number"},
           {R"({"hbm": {"bytesPerSecond": "fast"}})", "but it is \"fast\""},
           {R"({"mme": {"shapes": []}})", "expects /mme/shapes/0/0"},
           {"{", "parse error"}})
    EXPECT_THAT(guarded([&] { Machine::parse(json); }),
                testing::fails(StatusCode::InvalidArgument, problem));
}

} // namespace
} // namespace atenc::runtime::hpu
