#include "lib/compiler/Source.h"
#include "runtime/base/Error.h"
#include "test/import/Support.h"

namespace atenc::test {
namespace {

using Archive = WithFolder;
using compiler::Source;

Model load(const std::string &name) { return orThrow(Model::load(fixture(name))); }
std::string imported(const std::string &name) { return textOf(Model::load(fixture(name))); }

std::vector<float> valuesOf(const Tensor &tensor) {
  Tensor dense = orThrow(tensor.contiguous());
  return {dense.data<float>(), dense.data<float>() + dense.numel()};
}

TEST_F(Archive, WeightsViewTheirStorageWithStridesAndOffsets) {
  for (const char *name : {"weights.pt2", "deflated.pt2"}) {
    Model model = load(name);
    const compiler::Weights &weights = Source::of(model).weights;
    EXPECT_THAT(valuesOf(weights.at("turned")), ElementsAre(10, 12, 14, 11, 13, 15));
    EXPECT_THAT(valuesOf(weights.at("row")), ElementsAre(11, 13, 15));
    EXPECT_EQ(weights.at("row").data<float>(), weights.at("turned").data<float>() + 1);
    EXPECT_THAT(textOf(model), HasSubstr(R"(key = "turned", size = [2, 3], stride = [1, 2])"));
  }
}

TEST_F(Archive, TiedWeightsAreOneAndUnusedOnesAreNone) {
  using testing::Key;
  Model model = load("weights.pt2");
  EXPECT_THAT(Source::of(model).weights, ElementsAre(Key("row"), Key("scale"), Key("turned")));
  EXPECT_THAT(textOf(model), Not(ContainsRegex(R"(key = "(tied|unused))")));
}

TEST_F(Archive, AScalarConstantBecomesANumber) {
  EXPECT_THAT(imported("weights.pt2"),
              ContainsRegex("aten.number .value = 5.000000e-01 : f64.[^\n]*\n[^\n]*aten._to_copy"));
}

TEST_F(Archive, StridesOfInputsAndResultsAreKept) {
  EXPECT_THAT(imported("weights.pt2"),
              AllOf(HasSubstr(R"({aten.name = "x", aten.strides = [1, 2]})"),
                    HasSubstr(R"("cpu"> {aten.dim_order = [1, 0]}))"),
                    ContainsRegex("aten.mul [^\n]*aten.dim_order = .1, 0.")));
}

TEST_F(Archive, ExampleInputsParallelTheArguments) {
  Model weights = load("weights.pt2"), sizes = load("sizes.pt2"), constants = load("constants.pt2");
  EXPECT_THAT(valuesOf(Source::of(weights).entries[0].exampleInputs.at(0)),
              ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(Source::of(sizes).entries[0].exampleInputs.at(1).shape(), ElementsAre(5));
  EXPECT_EQ(*Source::of(sizes).entries[0].exampleInputs.at(2).data<std::int64_t>(), 7);
  const std::vector<Tensor> &examples = Source::of(constants).entries[0].exampleInputs;
  ASSERT_EQ(examples.size(), 3U);
  EXPECT_EQ(*examples[0].data<std::int64_t>(), 2);
  EXPECT_EQ(examples[1].dtype(), DType::Bool);
}

TEST_F(Archive, FakeTensorsHaveTypesAndNoData) {
  Model model = load("fake.pt2");
  EXPECT_THAT(textOf(model), HasSubstr(R"(aten.weight {device = "cuda")"));
  EXPECT_TRUE(Source::of(model).weights.empty());
  EXPECT_TRUE(Source::of(model).entries[0].exampleInputs.empty());
}

TEST_F(Archive, ALowerBoundOfTwoBecomesOne) {
  EXPECT_THAT(imported("sizes.pt2"), HasSubstr(R"(symbol "s44" min 1 max 8)"));
}

TEST_F(Archive, GuardsBecomeAssertions) {
  EXPECT_THAT(imported("sizes.pt2"),
              ContainsRegex(R"(exported for \(x.size\(\)\[0\] % 2\) == 0", self = [^"]*mod\()"));
}

TEST_F(Archive, OnlyIntsAndBoolsAmongConstantsAreArguments) {
  std::string signature = R"("inputs": [{"constant": null}, {"constant": "mean"}, )"
                          R"({"argument": 0}, {"constant": 0.5}, {"argument": 1}, )"
                          R"({"argument": 2}], "outputs": [{"result": 0}, {"constant": null}, )"
                          R"({"result": 1}]})";
  Model model = load("constants.pt2");
  mlir::Operation &function = Source::of(model).module.get().getBody()->front();
  EXPECT_THAT(function.getAttrOfType<mlir::StringAttr>("aten.call_signature").str(),
              testing::EndsWith(signature));
  EXPECT_THAT(textOf(model), HasSubstr(R"(<i64> {aten.name = "count", aten.value = 2 : i64})"));
}

TEST_F(Archive, AnIntegerItemIsASymbolThatIsChecked) {
  EXPECT_THAT(imported("items.pt2"),
              AllOf(HasSubstr(R"(#aten.int<symbol "n0">)"),
                    ContainsRegex("aten.prim_bind.*aten._assert_scalar.*aten.expand")));
}

TEST_F(Archive, ArithmeticOnAFloatItemIsDoneOnTensors) {
  EXPECT_THAT(imported("items.pt2"),
              ContainsRegex("aten.item.*aten.div [^\n]*f64[^\n]*\n[^\n]*aten.item"));
}

TEST_F(Archive, MutationOutputsBecomeTrailingCopies) {
  EXPECT_THAT(imported("mutation.pt2"),
              ContainsRegex("aten.copy_ %0, [^\n]*\n[^\n]*aten.copy_ %arg0, [^\n]*\n *return"));
}

TEST_F(Archive, WritingToOverlappingWeightsIsUnsupported) {
  EXPECT_THAT(Model::load(fixture("overlap.pt2")),
              failsWith(StatusCode::Unsupported, "'head', which shares memory with 'whole'"));
}

TEST_F(Archive, WrappersAreInlinedWithTheirLines) {
  EXPECT_THAT(imported("no_grad.pt2"),
              ContainsRegex("aten.sin %arg0.*aten.cos %0.*loc..generate.py.:[0-9]+:0"));
}

TEST_F(Archive, EverythingUnsupportedIsReportedAtOnce) {
  Result<Model> model = Model::load(fixture("unsupported.pt2"));
  EXPECT_THAT(model, failsWith(StatusCode::Unsupported, "unsupported"));
  EXPECT_THAT(model.status().message(),
              AllOf(HasSubstr("aten.poisson.default (2 uses, first at generate.py:"),
                    HasSubstr("aten.binomial.default (1 use"), HasSubstr("dtype float8_e8m0fnu")));
}

TEST_F(Archive, InspectReportsOnAModelThatCannotBeImported) {
  EXPECT_THAT(orThrow(compiler::inspectModel(fixture("unsupported.pt2"))),
              AllOf(HasSubstr("x: f32[3] on cpu"), HasSubstr("output_0: float8_e8m0fnu[3] on cpu"),
                    HasSubstr("2  aten.poisson.default"), HasSubstr("unsupported")));
}

TEST_F(Archive, InspectShowsSymbolsAndDevices) {
  EXPECT_THAT(orThrow(compiler::inspectModel(fixture("sizes.pt2"))),
              AllOf(HasSubstr("s44: from 2 to 8"), Not(HasSubstr("unsupported"))));
  EXPECT_THAT(orThrow(compiler::inspectModel(fixture("fake.pt2"))), HasSubstr("f32[3] on cuda"));
}

} // namespace
} // namespace atenc::test
