#include "test/import/Support.h"

#include <nlohmann/json.hpp>

namespace atenc::test {
namespace {

using nlohmann::json;

json tensor(const char *name) { return {{"as_tensor", {{"name", name}}}}; }
json symInt(const char *name) { return {{"as_sym_int", {{"as_name", name}}}}; }
json integer(std::int64_t value) { return {{"as_int", value}}; }
json symbol(const std::string &name) {
  return {{"as_expr", {{"expr_str", "Symbol('" + name + "', integer=True)"}}}};
}

/// A program as `torch.compile` gives it, with no more than it needs.
class Graph : public testing::Test {
protected:
  void record(const char *name, const std::vector<json> &sizes, const std::vector<json> &strides) {
    graph["tensor_values"][name] = {
        {"dtype", 7}, {"sizes", sizes}, {"strides", strides}, {"device", {{"type", "cpu"}}}};
  }

  void input(const json &value) {
    graph["inputs"].push_back(value);
    signature["input_specs"].push_back({{"user_input", {{"arg", value}}}});
  }

  void vector(const char *name, const json &size) {
    record(name, {size}, {integer(1)});
    input(tensor(name));
  }

  void node(const char *target, const std::vector<std::pair<const char *, json>> &arguments,
            const json &output) {
    json node{{"target", target}, {"outputs", json::array({output})}};
    for (const auto &[name, value] : arguments)
      node["inputs"].push_back({{"name", name}, {"arg", value}});
    node["metadata"]["stack_trace"] =
        "File \"main.py\", line 3, in run\n    model(x)\n"
        "  File \"model.py\", line 12, in forward\n    self.act(x)\n"
        "  File \"site-packages/torch/nn/modules/activation.py\", line 9, in forward\n    f(x)";
    graph["nodes"].push_back(node);
  }

  void output(const json &value, const json &spec = {{"user_output", {}}}) {
    graph["outputs"].push_back(value);
    signature["output_specs"].push_back(spec);
  }

  Result<Model> import() const { return compiler::importGraph(program.dump()); }

  /// Imports with `guard` as the only guard. `$` stands for the only input, an int.
  Result<Model> guardOn(std::int64_t value, std::string guard) {
    graph["inputs"] = signature["input_specs"] = json::array();
    input(integer(value));
    for (std::size_t at = 0; (at = guard.find('$')) != std::string::npos;)
      guard.replace(at, 1, "L['flat_args'][0]");
    program["guards_code"] = {guard};
    return import();
  }

  json program = R"({"graph_module": {"graph": {"inputs": [], "outputs": [], "nodes": []},
                     "signature": {"input_specs": [], "output_specs": []}}})"_json;
  json &graph = program["graph_module"]["graph"];
  json &signature = program["graph_module"]["signature"];
};

TEST_F(Graph, ARefusedOpNamesTheUsersLine) {
  vector("x", integer(2));
  vector("y", integer(3));
  node("torch.ops.aten.mul.Tensor", {{"self", tensor("x")}, {"other", tensor("y")}}, tensor("z"));
  EXPECT_THAT(import(), failsWith(StatusCode::InvalidModel, "model.py:12: aten.mul: "));
}

TEST_F(Graph, ATypeThatDiffersFromPyTorchsIsAnInternalError) {
  vector("x", integer(2));
  node("torch.ops.aten.sin.default", {{"self", tensor("x")}}, tensor("y"));
  record("y", {integer(3)}, {integer(1)});
  EXPECT_THAT(import(), failsWith(StatusCode::Internal,
                                  "aten.sin: internal error: atenc infers f32[2] on cpu, but "
                                  "PyTorch recorded f32[3] on cpu"));
}

TEST_F(Graph, AnArgumentThatTheOpLacksIsUnsupported) {
  vector("x", integer(2));
  node("torch.ops.aten.sin.twice", {{"self", tensor("x")}, {"other", tensor("x")}}, tensor("y"));
  EXPECT_THAT(import(), failsWith(StatusCode::Unsupported,
                                  "aten.sin.twice with 'other' (1 use, at model.py:12)"));
}

TEST_F(Graph, ASingleIntIsAListAndLayoutHintsAreIgnored) {
  vector("x", integer(1));
  node("torch.ops.aten.expand.default",
       {{"self", tensor("x")},
        {"size", integer(4)},
        {"implicit", {{"as_none", true}}},
        {"layout", {{"as_layout", 7}}},
        {"pin_memory", {{"as_bool", false}}}},
       tensor("y"));
  EXPECT_THAT(textOf(import()), HasSubstr("aten.expand %arg0 {size = [4]}"));
}

TEST_F(Graph, MemoryFormatsHaveTheNamesThatRulesKnow) {
  record("x", {integer(1), integer(1), integer(1), integer(1)}, std::vector<json>(4, integer(1)));
  input(tensor("x"));
  for (int format : {1, 2, 4})
    node("torch.ops.aten.to.dtype",
         {{"self", tensor("x")}, {"memory_format", {{"as_memory_format", format}}}}, tensor("y"));
  EXPECT_THAT(textOf(import()), ContainsRegex(R"("contiguous".*"channels_last".*"preserve")"));
}

TEST_F(Graph, OnlySymbolsThatAreSizesAreKnownNotToBeNegative) {
  graph["sym_int_values"] = {{"a", symbol("u0")}, {"b", symbol("s1")}};
  input(symInt("a"));
  input(symInt("b"));
  vector("x", symbol("u0"));
  EXPECT_THAT(textOf(import()),
              AllOf(HasSubstr(R"(<symbol "u0" min 0>)"), HasSubstr(R"(<symbol "s1">)")));
}

TEST_F(Graph, SymbolicStridesAreKept) {
  record("x", {integer(2), integer(3)}, {symbol("s0"), integer(1)});
  input(tensor("x"));
  EXPECT_THAT(textOf(import()), ContainsRegex(R"(aten.strides = \[#[^,]*s0[^,]*, 1\])"));
}

TEST_F(Graph, SizesFoldIntoAttributes) {
  vector("x", symbol("s0"));
  node("torch.ops.aten.sym_size.int", {{"self", tensor("x")}, {"dim", integer(-1)}}, symInt("n"));
  node("_operator.mul", {{"a", symInt("n")}, {"b", integer(2)}}, symInt("m"));
  output(symInt("m"));
  EXPECT_THAT(textOf(import()), HasSubstr("aten.number {value = #aten.int<2 * #s0"));
}

TEST_F(Graph, TheRangeOfADerivedSizeIsAGuard) {
  vector("x", symbol("s0"));
  program["range_constraints"]["2*s0 + 1"] = {{"min_val", nullptr}, {"max_val", 9}};
  EXPECT_THAT(textOf(import()), HasSubstr("expects 2*s0 + 1 to be at most 9 as exported"));
}

TEST_F(Graph, InputsThatSwapAreReadBeforeEitherIsWritten) {
  vector("x", integer(2));
  vector("y", integer(2));
  output(tensor("y"), {{"user_input_mutation", {{"user_input_name", "x"}}}});
  output(tensor("x"), {{"user_input_mutation", {{"user_input_name", "y"}}}});
  EXPECT_THAT(textOf(import()), ContainsRegex("%0 = aten._to_copy %arg1.*%1 = aten._to_copy %arg0"
                                              ".*copy_ %arg0, %0.*copy_ %arg1, %1"));
}

TEST_F(Graph, GuardsFollowPythonsArithmetic) {
  for (const char *guard :
       {"$ + 2 * 3 == 13", "-$ // 2 == -4", "-$ % 3 == 2", "-$ ** 2 == -49", "20 - $ - 3 == 10",
        "2 ** 1 ** 3 == 2", "1 < $ <= 7", "not 1 < $ < 5", "$ == 7 or $ == 1 and $ == 2",
        "(1 if $ > 9 else 2) == 2", "max(1, $, 3) == 7", "abs(1 - $) == 6", "1 << $ == 128"}) {
    EXPECT_THAT(textOf(guardOn(7, guard)),
                AllOf(HasSubstr("@main"), Not(HasSubstr("_assert_scalar"))))
        << guard;
    EXPECT_THAT(textOf(guardOn(7, "not (" + std::string(guard) + ")")), HasSubstr("_assert_scalar"))
        << guard;
  }
}

TEST_F(Graph, AGuardOnFloatsIsComputedAtRunTime) {
  EXPECT_THAT(textOf(guardOn(7, "math.trunc(0.7*torch.sym_float($)) != 1")),
              ContainsRegex("aten.mul.*aten.trunc.*aten.prim_bind.*aten._assert_scalar"));
}

TEST_F(Graph, AGuardThatIsNotUnderstoodIsUnsupported) {
  for (const char *guard : {"$ in (1, 2)", "mystery($)", "L['other'] == 1", "$ =="})
    EXPECT_THAT(guardOn(7, guard), failsWith(StatusCode::Unsupported, "unsupported"));
}

TEST_F(Graph, AHugeGuardIsOverALimitAndQuotedInPart) {
  std::string chain = "1";
  for (int i = 0; i < 100000; ++i)
    chain += "+1";
  for (const std::string &guard : {std::string(100000, '('), std::string(100000, '-'), chain}) {
    auto model = guardOn(7, guard);
    EXPECT_THAT(model, failsWith(StatusCode::Unsupported, "over a limit"));
    EXPECT_LT(model.status().message().size(), 500U);
  }
}

} // namespace
} // namespace atenc::test
