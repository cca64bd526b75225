// The times here are the model's own, so they are the same on every machine.

#include "test/targets/hpu/Fixture.h"

#include <nlohmann/json.hpp>

namespace atenc {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string tensor(std::string_view sizes, std::string_view dtype) {
  return concat("!aten.tensor<[", sizes, "], ", dtype, ", \"cpu\">");
}

struct Product {
  std::int64_t m, k, n;
  std::string dtype = "bf16";

  double flops() const { return 2.0 * static_cast<double>(m * k * n); }
  double bytes() const {
    return static_cast<double>((dtype == "f32" ? 4 : 2) * ((m * k) + (k * n) + (m * n)));
  }
  std::string text() const {
    return concat("!a = ", tensor(concat(m, ", ", k), dtype),
                  "\n!b = ", tensor(concat(k, ", ", n), dtype),
                  "\n!c = ", tensor(concat(m, ", ", n), dtype), R"(
      func.func @main(%a: !a, %b: !b) -> !c {
        %c = aten.matmul %a, %b : !a, !b
        return %c : !c
      })");
  }
};

std::string pointwise(std::string_view op, std::int64_t length = 1 << 26) {
  return concat("!x = ", tensor(concat(length), "bf16"),
                "\nfunc.func @main(%x: !x) -> !x {\n%y = aten.", op, " %x : !x\nreturn %y : !x\n}");
}

/// Two layers with an activation and a softmax, of any number of rows.
constexpr std::string_view layers = R"(
  !x = !aten.tensor<[#aten.int<symbol "rows" min 1 max 3000>, 256], bf16, "cpu">
  !w = !aten.tensor<[256, 256], bf16, "cpu">
  func.func @main(%x: !x, %w: !w, %v: !w) -> !x {
    %0 = aten.matmul %x, %w : !x, !w
    %1 = aten.tanh %0 : !x
    %2 = aten.matmul %1, %v : !x, !w
    %3 = aten.softmax %2 {dim = -1} : !x
    return %3 : !x
  })";

constexpr std::string_view splice = R"(
  #n = #aten.int<symbol "n" min 1>
  !x = !aten.tensor<[#n], f32, "cpu">
  !mask = !aten.tensor<[#n], bool, "cpu">
  func.func @main(%x: !x, %mask: !mask, %source: !x) -> !x {
    %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
    return %result : !x
  })";

class HpuTiming : public HpuTest {
protected:
  static std::string reportOf(const Executable &executable, std::int64_t size = 0) {
    return profileOf(executable, {.estimateOnly = true}, size).deviceReport;
  }
  static double secondsIn(const std::string &report) {
    return std::stod(report.substr(std::strlen("estimated time: "))) * 1e-6;
  }
  double secondsOf(std::string_view text, std::string_view machine = "{}") const {
    return secondsIn(reportOf(forHpu(text, machine)));
  }
  double slowdownOf(std::string_view text, std::string_view machine) const {
    return secondsOf(text, machine) / secondsOf(text);
  }
};

constexpr std::string_view halfBandwidth = R"({"hbm": {"bytesPerSecond": 972.5e9}})";
constexpr std::string_view halfCores = R"({"tpc": {"cores": 12}})";
constexpr std::string_view halfArrays = R"({"mme": {"arrays": 1}})";

TEST_F(HpuTiming, MatchesPublishedRatesThatItWasNotFittedTo) {
  for (const auto &[product, tflops] :
       {std::pair(Product{16384, 8192, 1280}, 395.4), std::pair(Product{16384, 8192, 7168}, 425.2),
        std::pair(Product{16384, 3584, 8192}, 422.9),
        std::pair(Product{14336, 2048, 15360}, 418.7)})
    EXPECT_NEAR(product.flops() / secondsOf(product.text()) / 1e12, tflops, 0.06 * tflops);
}

TEST_F(HpuTiming, NeverBeatsTheRoofline) {
  // With no fixed costs to hide behind.
  constexpr std::string_view ideal = R"({"launchSeconds": 0, "jobSeconds": 0,
      "hbm": {"latencySeconds": 0}, "sram": {"latencySeconds": 0}, "mme": {"efficiency": 1}})";
  constexpr double peakFlops = 2 * 256 * 256 * 2 * 1650e6, bandwidth = 1945e9, rounding = 1e-9;
  for (const char *dtype : {"bf16", "f32"})
    for (std::int64_t m : {1, 100, 4096})
      for (std::int64_t k : {3, 2048})
        for (std::int64_t n : {1, 513, 8192}) {
          Product product{m, k, n, dtype};
          EXPECT_GE(secondsOf(product.text(), ideal) + rounding,
                    std::max(product.flops() / peakFlops, product.bytes() / bandwidth))
              << product.text();
        }
  for (std::int64_t length : {1000, 1 << 26})
    EXPECT_GE(secondsOf(pointwise("neg", length), ideal) + rounding, 4.0 * length / bandwidth);
}

TEST_F(HpuTiming, BoundsAMatrixVectorProductByHbm) {
  for (const char *dtype : {"bf16", "f32"})
    for (const Product &product : {Product{1, 16384, 16384, dtype}, {16384, 16384, 1, dtype}}) {
      std::string report = reportOf(forHpu(product.text()));
      EXPECT_THAT(report, ContainsRegex("HBM  aten.matmul"));
      EXPECT_LT(secondsIn(report), 1.15 * product.bytes() / 1945e9) << report;
      EXPECT_NEAR(slowdownOf(product.text(), halfBandwidth), 2, 0.1);
    }
}

TEST_F(HpuTiming, StepsUpAtATileBoundary) {
  // With memory out of the way, the two arrays take 512 x 256 in one pass and anything more in two.
  auto seconds = [&](std::int64_t rows) {
    return secondsOf(Product{rows, 65536, 256}.text(),
                     R"({"launchSeconds": 0, "hbm": {"bytesPerSecond": 1e15},
                         "sram": {"bytesPerSecond": 1e15}, "dma": {"bytesPerSecond": 1e15}})");
  };
  EXPECT_NEAR(seconds(512) / seconds(400), 1, 0.01);
  EXPECT_NEAR(seconds(513) / seconds(512), 2, 0.05);
  // On the machine as it is, one more row and column cost far more than their 0.1% of the work.
  EXPECT_GT(secondsOf(Product{2049, 2048, 2049}.text()),
            1.05 * secondsOf(Product{2048, 2048, 2048}.text()));
}

TEST_F(HpuTiming, HalfTheBandwidthSlowsOnlyWhatStreams) {
  EXPECT_NEAR(slowdownOf(pointwise("neg"), halfBandwidth), 2, 0.1);
  EXPECT_NEAR(slowdownOf(pointwise("mish"), halfBandwidth), 1, 0.01);
  EXPECT_NEAR(slowdownOf(Product{8192, 8192, 8192, "f32"}.text(), halfBandwidth), 1, 0.01);
}

TEST_F(HpuTiming, HalfTheCoresSlowOnlyWhatTheyLimit) {
  EXPECT_NEAR(slowdownOf(pointwise("mish"), halfCores), 2, 0.1);
  EXPECT_NEAR(slowdownOf(pointwise("neg"), halfCores), 1, 0.01);
  EXPECT_EQ(slowdownOf(Product{8192, 8192, 8192}.text(), halfCores), 1);
}

TEST_F(HpuTiming, HalfTheArraysSlowOnlyProducts) {
  EXPECT_NEAR(slowdownOf(Product{8192, 8192, 8192}.text(), halfArrays), 2, 0.1);
  EXPECT_EQ(slowdownOf(pointwise("mish"), halfArrays), 1);
}

TEST_F(HpuTiming, SramAndOverlapEachSaveTime) {
  auto secondsWithout = [&](const std::vector<std::string> &passes) {
    return secondsIn(reportOf(forHpu(layers, "{}", passes), 3000));
  };
  EXPECT_LT(secondsWithout({}), secondsWithout({"hpu-overlap"}));
  EXPECT_LT(secondsWithout({}), secondsWithout({"hpu-place-in-sram"}));
  EXPECT_THAT(reportOf(forHpu(layers, "{}", {"hpu-place-in-sram"}), 3000),
              HasSubstr("SRAM: 0.000 MiB moved"));
}

TEST_F(HpuTiming, AnEstimateEqualsAFullSimulation) {
  for (std::string_view text : {layers, splice}) {
    Executable executable = forHpu(text);
    for (std::int64_t size : {1, 25, 2100})
      EXPECT_EQ(reportOf(executable, size), profileOf(executable, {}, size).deviceReport);
    EXPECT_LT(secondsIn(reportOf(executable, 1)), secondsIn(reportOf(executable, 2100)));
  }
}

TEST_F(HpuTiming, AnEstimateTellsWhetherWeightsWithoutDataFit) {
  constexpr std::string_view text = R"(
    !x = !aten.tensor<[1, 8192], bf16, "cpu">
    !w = !aten.tensor<[8192, 8192], bf16, "cpu">
    func.func @main(%x: !x) -> !x {
      %w = aten.weight {key = "w", size = [8192, 8192], dtype = "bf16", device = "cpu"}
      %y = aten.matmul %x, %w : !x, !w
      return %y : !x
    })";
  EXPECT_THAT(reportOf(forHpu(text)), ContainsRegex("HBM: .* peak 128.031 MiB"));
  Status refusal = guarded([&] { reportOf(forHpu(text, R"({"hbm": {"bytes": 100e6}})")); });
  EXPECT_THAT(refusal.message(), HasSubstr("out of HBM"));
}

TEST_F(HpuTiming, ATraceHasEachEnginesJobsOneAfterTheOther) {
  runtime::Profile profile = profileOf(forHpu(layers), {.estimateOnly = true, .trace = ""}, 3000);
  nlohmann::json trace = nlohmann::json::parse(*profile.trace);
  std::map<int, std::string> tracks;
  std::map<std::string, double> ends;
  for (const nlohmann::json &event : trace["traceEvents"]) {
    if (event["name"] == "thread_name")
      tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] != "X")
      continue;
    const std::string &track = tracks.at(event["tid"]);
    double start = event["ts"], duration = event["dur"];
    EXPECT_GE(start + 1e-6, ends[track]) << event;
    ends[track] = start + duration;
    if (track == "recipes")
      EXPECT_NEAR(duration * 1e-6, secondsIn(profile.deviceReport), 2e-9);
  }
  EXPECT_THAT(ends, testing::ElementsAre(testing::Key("dma"), testing::Key("mme"),
                                         testing::Key("recipes"), testing::Key("tpc"),
                                         testing::Key("transfers")));
}

} // namespace
} // namespace atenc
