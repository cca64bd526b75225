// Besides what each test is about, every tensor input and every output is one transfer.

#include "test/targets/hpu/Fixture.h"

namespace atenc {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class HpuTransfers : public HpuTest {
protected:
  Executable withBody(std::string_view arguments, std::string_view body) const {
    return forHpu(concat(R"(
      !x = !aten.tensor<[4], f32, "hpu">
      !wide = !aten.tensor<[4], f64, "hpu">
      !total = !aten.tensor<[], f32, "hpu">
      !scalar = !aten.tensor<[], f32, "cpu">
      !double = !aten.tensor<[], f64, "cpu">
      func.func @main(%x: !x)",
                         arguments, ") -> !x {", body, "\nreturn %result : !x\n}"));
  }

  /// The transfers to the device and to the host, and the ops that the host runs.
  static std::array<std::int64_t, 3> countsOf(const Executable &executable) {
    runtime::Profile profile = profileOf(executable);
    return {profile.toDevice.transfers, profile.toHost.transfers, std::ssize(profile.launches)};
  }

  const Tensor x = floats({4}, {1, 2, 3, 4});
};

TEST_F(HpuTransfers, AScalarUsedManyTimesCrossesOnce) {
  Executable executable = withBody(", %s: !scalar", R"(
    %0 = aten.mul %x, %s : !x, !scalar
    %1 = aten.cumsum %0 {dim = 0} : !x
    %2 = aten.add %1, %s : !x, !scalar
    %result = aten.div %2, %s : !x, !scalar)");
  EXPECT_THAT(firstOutput(executable, {x, floats({}, {2})}), ElementsAre(2, 4, 7, 11));
  EXPECT_THAT(countsOf(executable), ElementsAre(2, 1, 0));
}

TEST_F(HpuTransfers, TheScalarsOfARunShareOneTransfer) {
  Executable executable = withBody(", %a: !scalar, %b: !scalar, %c: !double", R"(
    %0 = aten.mul %x, %a : !x, !scalar
    %1 = aten.add %0, %b : !x, !scalar
    %result = aten.sub %1, %c : !x, !double)");
  EXPECT_THAT(firstOutput(executable, {x, floats({}, {2}), floats({}, {10}),
                                       tensorOf<double>(DType::F64, {}, {0.5})}),
              ElementsAre(11.5, 13.5, 15.5, 17.5));
  // The host rounds the f64, as eager would, which is no reason to warn.
  EXPECT_THAT(countsOf(executable), ElementsAre(2, 1, 1));
  EXPECT_THAT(executable.warnings(), IsEmpty());
}

TEST_F(HpuTransfers, AStatedNumberNeedsNone) {
  Executable executable = withBody("", R"(
    %half = aten.number {value = 0.5}
    %result = aten.mul %x, %half : !x, !aten.number<f64>)");
  EXPECT_THAT(firstOutput(executable, {x}), ElementsAre(0.5, 1, 1.5, 2));
  EXPECT_THAT(countsOf(executable), ElementsAre(1, 1, 0));
}

TEST_F(HpuTransfers, AReductionsResultStaysOnTheDevice) {
  for (const char *use : {"%result = aten.mul %x, %total : !x, !total",
                          "%number = aten.item %total : !total\n"
                          "%result = aten.mul %x, %number : !x, !aten.number<f64>"}) {
    Executable executable = withBody("", concat("%total = aten.sum %x : !x\n", use));
    EXPECT_THAT(firstOutput(executable, {x}), ElementsAre(10, 20, 30, 40));
    EXPECT_THAT(countsOf(executable), ElementsAre(1, 1, 0));
  }
}

TEST_F(HpuTransfers, F64RunsOnTheHostWithOneWarning) {
  // In f32, adding the large number would lose x.
  Executable executable = withBody("", R"(
    %large = aten.number {value = 1.0e12}
    %0 = aten.neg %x : !x
    %1 = aten._to_copy %0 {dtype = "f64"} : !x
    %2 = aten.add %1, %large : !wide, !aten.number<f64>
    %3 = aten.sub %2, %large : !wide, !aten.number<f64>
    %4 = aten._to_copy %3 {dtype = "f32"} : !wide
    %result = aten.abs %4 : !x)");
  EXPECT_THAT(firstOutput(executable, {x}), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(countsOf(executable), ElementsAre(2, 2, 1));
  EXPECT_THAT(executable.warnings(),
              ElementsAre(AllOf(HasSubstr("no f64"), HasSubstr("aten.add"), HasSubstr("aten.sub"),
                                testing::Not(HasSubstr("aten.abs")))));
}

} // namespace
} // namespace atenc
