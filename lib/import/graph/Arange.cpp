#include "lib/import/graph/Arange.h"

#include "dialects/aten/Builders.h"

#include <cmath>

namespace atenc::importer {

static bool needsComputing(llvm::ArrayRef<Number> numbers) {
  bool hasSymbol = false, hasFraction = false;
  for (const Number &number : numbers) {
    std::optional<aten::Scalar> scalar = number.scalar();
    if (!scalar)
      return true;
    std::optional<double> value = scalar->asDouble();
    hasSymbol |= !value;
    hasFraction |= value && *value != std::trunc(*value);
  }
  return hasSymbol && hasFraction;
}

aten::Expr importComputedArange(const Node &node, const GraphFrame &frame,
                                aten::FunctionState &state) {
  if (!node.target.starts_with("aten.arange.") || node.find("out"))
    return {};
  auto given = [&](std::string_view name) {
    const Argument *argument = node.find(name);
    return argument && !argument->is(Item::Kind::None);
  };
  auto numberOr = [&](std::string_view name, std::int64_t fallback) {
    return given(name) ? frame.numberOf(node.item(name)) : Number::ofInt(fallback);
  };
  Number start = numberOr("start", 0), end = numberOr("end", 0), step = numberOr("step", 1);
  if (!needsComputing({start, end, step}))
    return {};

  Number steps =
      importer::apply("truediv", {importer::apply("sub", {end, start}, &state), step}, &state);
  aten::require(ge(*importer::apply("floor", {steps}, &state).integer(), 0),
                "cannot reach 'end' from 'start' in steps of 'step'");
  return aten::progression(
      start.operand(), step.operand(), *importer::apply("ceil", {steps}, &state).integer(),
      frame.graph().recordedDType(node),
      given("device") ? deviceOf(node.item("device").literal) : aten::hostDevice.str());
}

} // namespace atenc::importer
