// Numbers cross the boundary of a region as values, and become symbols again on the other side.

#include "lib/import/regions/ControlFlow.h"

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "lib/import/Errors.h"

namespace atenc::importer {
namespace {

using aten::Expr;
using aten::Meta;

/// Runs `body` with the node's name and source line in front of its errors.
template <typename Body>
auto inNode(const Node &node, Body body) {
  return inContext([&] { return contextOf(node); }, body);
}

void expectForm(const Node &node) {
  if (node.inputs.size() != 4 || node.bodies.size() != 2)
    damaged("expects 4 arguments, 2 of them graphs, in ", node.target.str(), ", but it has ",
            node.inputs.size(), " and ", node.bodies.size());
}

std::vector<Value> valuesOf(const Argument &argument, const GraphFrame &frame) {
  std::vector<Value> values;
  for (const Item &item : argument.items)
    values.push_back(frame.valueOf(item));
  return values;
}

Expr operandOf(const Value &value) {
  if (const Number *number = std::get_if<Number>(&value))
    return number->operand();
  if (!std::holds_alternative<Expr>(value))
    aten::unsupported("a value that is neither a tensor nor a number");
  return std::get<Expr>(value);
}

Value valueOf(const Expr &operand, aten::FunctionState &state) {
  return operand.isNumber() ? Value(Number::ofValue(operand, state)) : Value(operand);
}

/// Python's `bool` of the only value.
SymInt truthOf(llvm::ArrayRef<Value> values, aten::FunctionState &state) {
  if (values.size() != 1)
    damaged("expects one value as a condition, but there are ", values.size());
  if (const Number *number = std::get_if<Number>(&values.front()); number && number->integer())
    return ne(*number->integer(), 0);
  Expr tensor = operandOf(values.front());
  if (tensor.dtype() != DType::Bool)
    tensor = aten::toCopy(tensor, DType::Bool);
  return *Number::ofValue(tensor, state).integer();
}

void expectAlike(const Meta &lhs, const Meta &rhs, const char *what) {
  if (lhs.dtype == rhs.dtype && lhs.device == rhs.device && lhs.shape.size() == rhs.shape.size())
    return;
  mlir::MLIRContext *context = aten::Scope::current().builder().getContext();
  aten::refuse("expects ", what, " to agree in dtype, rank and device, but has ",
               aten::describe({lhs.type(context), rhs.type(context)}));
}

/// A type that covers both branches' results. Each size that differs becomes a new
/// entry of `symbols`.
Meta merge(Meta lhs, const Meta &rhs, Shape &symbols, aten::FunctionState &state) {
  expectAlike(lhs, rhs, "the branches' results");
  for (auto [size, other] : llvm::zip(lhs.shape, rhs.shape)) {
    if (size == other)
      continue;
    Range range{std::max<std::int64_t>(std::min(size.range().min, other.range().min), 0),
                std::max(size.range().max, other.range().max)};
    // A symbol whose range has one value would fold to that constant.
    range.max = std::max(range.max, range.min + 1);
    size = symbols.emplace_back(state.newSymbol(range));
  }
  return lhs;
}

/// Whether an output is known without running either branch: None, or an integer that both give.
bool isSettled(const Value &lhs, const Value &rhs) {
  const Number *first = std::get_if<Number>(&lhs), *second = std::get_if<Number>(&rhs);
  if (first && second)
    return first->integer() && second->integer() && *first->integer() == *second->integer();
  return std::holds_alternative<std::monostate>(lhs) && std::holds_alternative<std::monostate>(rhs);
}

/// The body's result with exactly the loop-carried type, which may need a run-time shape guard.
Expr carry(const Value &value, const Expr &initial) {
  Expr next = operandOf(value);
  expectAlike(initial.meta(), next.meta(), "a carried value and the body's result");
  aten::require(aten::sameShape(next.shape(), initial.shape()), "expects the body to keep shape ",
                initial.shape(), ", but it gives ", next.shape());
  return next.shape() == initial.shape() ? next : aten::view(next, initial.shape());
}

} // namespace

/// cond(predicate, then, else, [operands])
std::vector<Value> importCond(const Node &node, const GraphFrame &frame, NodeImporter &importer,
                              aten::FunctionState &state) {
  expectForm(node);
  std::vector<Value> operands = valuesOf(node.inputs[3], frame);
  SymInt condition = inNode(node, [&] { return truthOf(valuesOf(node.inputs[0], frame), state); });
  if (condition.isConstant())
    return importer.importBody(node.bodies[condition.isTrue() ? 0 : 1], operands);

  // The regions are built first, since the types of the results follow from them.
  mlir::OpBuilder &builder = aten::Scope::current().builder();
  mlir::OperationState cond(locationOf(node, builder.getContext()),
                            aten::CondOp::getOperationName());
  std::array<std::vector<Value>, 2> outputs;
  for (auto [graph, values] : llvm::zip(node.bodies, outputs)) {
    mlir::OpBuilder::InsertionGuard outside(builder);
    builder.createBlock(cond.addRegion());
    values = importer.importBody(graph, operands);
  }
  if (outputs[0].size() != outputs[1].size())
    damaged("one branch gives ", outputs[0].size(), " values, and the other ", outputs[1].size());

  return inNode(node, [&] {
    std::vector<size_t> open;
    for (auto [position, lhs, rhs] : llvm::enumerate(outputs[0], outputs[1]))
      if (!isSettled(lhs, rhs))
        open.push_back(position);
    std::array<llvm::SmallVector<mlir::Value>, 2> yielded;
    for (auto [region, values, results] : llvm::zip(cond.regions, outputs, yielded)) {
      mlir::OpBuilder::InsertionGuard outside(builder);
      builder.setInsertionPointToEnd(&region->front());
      for (size_t position : open)
        results.push_back(operandOf(values[position]).value());
      aten::YieldOp::create(builder, cond.location, results);
    }
    Shape symbols;
    for (auto [lhs, rhs] : llvm::zip(yielded[0], yielded[1]))
      cond.addTypes(
          merge(Expr(lhs).meta(), Expr(rhs).meta(), symbols, state).type(builder.getContext()));
    cond.addAttribute("condition", aten::encode(builder.getContext(), condition));
    if (!symbols.empty())
      cond.addAttribute(aten::attr::symbols, aten::encode(builder.getContext(), symbols));
    for (auto [position, result] : llvm::zip(open, builder.create(cond)->getResults()))
      outputs[0][position] = valueOf(result, state);
    return outputs[0];
  });
}

/// while_loop(test, body, [carried], [others])
std::vector<Value> importWhileLoop(const Node &node, const GraphFrame &frame,
                                   NodeImporter &importer, aten::FunctionState &state) {
  expectForm(node);
  llvm::SmallVector<mlir::Value> initial;
  for (const Value &value : valuesOf(node.inputs[2], frame))
    initial.push_back(inNode(node, [&] { return operandOf(value); }).value());
  mlir::OpBuilder &builder = aten::Scope::current().builder();
  mlir::Location location = locationOf(node, builder.getContext());
  mlir::TypeRange types(initial);
  auto loop = aten::WhileLoopOp::create(builder, location, types, initial);

  auto valuesFor = [&](mlir::ValueRange carried) {
    std::vector<Value> values;
    for (mlir::Value value : carried)
      values.push_back(valueOf(value, state));
    return values;
  };
  auto importRegion = [&](mlir::Region &region, const Graph &graph) {
    llvm::SmallVector<mlir::Location> locations(initial.size(), location);
    std::vector<Value> inputs =
        valuesFor(builder.createBlock(&region, {}, types, locations)->getArguments());
    llvm::append_range(inputs, valuesOf(node.inputs[3], frame));
    return importer.importBody(graph, inputs);
  };
  std::vector<Value> tested = importRegion(loop.getTest(), node.bodies[0]);
  SymInt condition = inNode(node, [&] { return truthOf(tested, state); });
  aten::ContinueIfOp::create(builder, location, aten::encode(builder.getContext(), condition));

  std::vector<Value> outputs = importRegion(loop.getBody(), node.bodies[1]);
  if (outputs.size() != initial.size())
    damaged("a loop carries ", initial.size(), " values, but its body gives ", outputs.size());
  llvm::SmallVector<mlir::Value> next;
  for (size_t i = 0; i < outputs.size(); ++i)
    next.push_back(inNode(node, [&] { return carry(outputs[i], initial[i]); }).value());
  aten::YieldOp::create(builder, location, next);
  builder.setInsertionPointAfter(loop);
  return valuesFor(loop.getResults());
}

} // namespace atenc::importer
