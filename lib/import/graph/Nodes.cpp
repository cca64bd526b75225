#include "lib/import/graph/Nodes.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/ops/Primitives.h"
#include "lib/import/Errors.h"
#include "lib/import/graph/Arange.h"
#include "lib/import/graph/Binding.h"
#include "lib/import/graph/CustomOps.h"
#include "lib/import/graph/Float8.h"
#include "lib/import/graph/Refusals.h"
#include "lib/import/graph/TracedStrides.h"
#include "lib/import/regions/ControlFlow.h"
#include "lib/import/regions/FlexAttention.h"
#include "lib/import/regions/Scans.h"
#include "lib/import/regions/Vmap.h"
#include "lib/import/sizes/Guards.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

using aten::Expr;

/// What a node is to the importer. Most are ops; the others deal in numbers, or wrap a graph.
// clang-format off
enum class Role : std::uint8_t {
  Op, Arithmetic, Size, Numel, Layout, Assertion, RangeAssertion, Ignored, Wrapper, Cond, WhileLoop,
  Scan, FlexAttention, CustomOp
};
// clang-format on

Role roleOf(const Node &node) {
  if (isNumberFunction(node.target))
    return Role::Arithmetic;
  if (node.callsHost)
    return Role::CustomOp;
  return llvm::StringSwitch<Role>(node.target)
      .Case("aten.sym_size.int", Role::Size)
      .Case("aten.sym_numel.default", Role::Numel)
      .Case("aten.sym_stride.int", Role::Layout)
      .Case("aten.sym_storage_offset.default", Role::Layout)
      .Case("aten.sym_is_contiguous.default", Role::Layout)
      .Case("aten._assert_scalar.default", Role::Assertion)
      .StartsWith("aten.sym_constrain_range", Role::RangeAssertion)
      .Case("aten._assert_tensor_metadata.default", Role::Ignored)
      .Case("higher_order.wrap_with_set_grad_enabled", Role::Wrapper)
      .Case("higher_order.wrap_with_autocast", Role::Wrapper)
      .Case("higher_order.cond", Role::Cond)
      .Case("higher_order.while_loop", Role::WhileLoop)
      .Case("higher_order.scan", Role::Scan)
      .Case("higher_order.associative_scan", Role::Scan)
      .Case("higher_order.flex_attention", Role::FlexAttention)
      .Default(Role::Op);
}

/// Whether eager may give the op's first result memory of its own.
bool mayAllocate(const aten::OpSchema &schema) {
  return !schema.isInPlace() && (!schema.isView || schema.mayCopy);
}

SymInt integerOf(const Node &node, std::string_view name, const GraphFrame &frame) {
  Number number = frame.numberOf(node.item(name));
  if (!number.integer())
    aten::refuse("expects '", name, "' to be an int or a bool, but it is a float");
  return *number.integer();
}

Number sizeOf(const Node &node, const GraphFrame &frame) {
  std::optional<std::int64_t> dim = integerOf(node, "dim", frame).constant();
  if (!dim)
    aten::unsupported("a value of 'dim' that depends on the inputs");
  return Number::ofInt(frame.tensorOf(node.item("self")).size(*dim));
}

void assertRange(const Node &node, const GraphFrame &frame) {
  auto bound = [&](std::string_view name) -> std::optional<SymInt> {
    const Argument *argument = node.find(name);
    if (argument && !argument->is(Item::Kind::None))
      return integerOf(node, name, frame);
    return name == "min" && node.target.contains("for_size") ? std::optional(SymInt(0))
                                                             : std::nullopt;
  };
  SymInt value = integerOf(node, "size", frame);
  if (std::optional<SymInt> min = bound("min"))
    assertAtRunTime(ge(value, *min), concat("expects a value of at least ", *min));
  if (std::optional<SymInt> max = bound("max"))
    assertAtRunTime(le(value, *max), concat("expects a value of at most ", *max));
}

/// `round(x)` is recorded as `round(x, None)`.
llvm::ArrayRef<Argument> numberArgumentsOf(const Node &node) {
  bool endsWithNone = !node.inputs.empty() && node.inputs.back().is(Item::Kind::None);
  return llvm::ArrayRef(node.inputs).drop_back(endsWithNone ? 1 : 0);
}

std::vector<Number> numbersOf(const Node &node, const GraphFrame &frame) {
  std::vector<Number> numbers;
  for (const Argument &argument : numberArgumentsOf(node))
    for (const Item &item : argument.items)
      numbers.push_back(frame.numberOf(item));
  return numbers;
}

bool isRead(const Item &value, const Graph &graph) {
  auto isIt = [&](const Item &item) { return item.name == value.name; };
  for (const Node &node : graph.nodes)
    for (const Argument &argument : node.inputs)
      if (llvm::any_of(argument.items, isIt))
        return true;
  return llvm::any_of(graph.outputs, isIt);
}

template <typename... Parts>
[[noreturn]] void disagree(const Parts &...parts) {
  fail(StatusCode::Internal, "internal error: atenc infers ", parts...,
       "; unless the file is damaged, this is a bug in atenc");
}

/// Detects an autocast cast that atenc does not model. Only the recorded dtypes reveal one.
void expectNoMissedCast(DType inferred, DType recorded, const Autocast &autocast) {
  if (inferred == recorded || !isFloat(inferred) || !isFloat(recorded))
    return;
  if (autocast.isEnabled())
    aten::unsupported("the casts by which autocast gives ", recorded, " and not ", inferred);
  if (inferred == DType::F32 && bytesOf(recorded) == 2)
    aten::unsupported("a result of ", recorded, " and not f32, as when export is called under ",
                      "autocast, which belongs inside the module");
}

} // namespace

std::string opOf(const Node &node) {
  return (node.target.starts_with("aten.") ? node.target.rsplit('.').first : node.target).str();
}

std::string contextOf(const Node &node) {
  return (node.source.file.empty() ? "" : node.source.str() + ": ") + opOf(node);
}

mlir::Location locationOf(const Node &node, mlir::MLIRContext *context) {
  if (node.source.file.empty())
    return mlir::UnknownLoc::get(context);
  return mlir::FileLineColLoc::get(context, node.source.file, node.source.line, /*column=*/0);
}

std::string whatIsMissing(const Node &node) {
  Role role = roleOf(node);
  if (role == Role::Arithmetic)
    for (const Argument &argument : numberArgumentsOf(node))
      if (!llvm::all_of(argument.items, std::mem_fn(&Item::isNumber)))
        return node.target.str() + " of anything but numbers";
  if (role != Role::Op || isVmapMarker(node))
    return "";
  const aten::OpSchema *schema = aten::findSchema(node.target);
  if (!schema)
    return node.target.str();
  std::string mismatch = mismatchOf(node, *schema);
  return mismatch.empty() ? "" : node.target.str() + " " + mismatch;
}

void NodeImporter::importNodes(GraphFrame &frame) {
  Vmap vmap(frame, autocast_);
  importNodes(frame, vmap);
}

void NodeImporter::importNodes(GraphFrame &frame, Vmap &vmap) {
  llvm::DenseSet<StringRef> unknown;
  for (const Node &node : frame.graph().nodes) {
    if (skipsUnknownLayout(node, frame.graph(), unknown))
      continue;
    aten::Scope scope(builder_, locationOf(node, builder_.getContext()), state_);
    if (!survey_.missingNodes.contains(&node)) {
      Status status = guarded([&] { importAndDefine(node, frame, vmap); });
      if (status)
        continue;
      // Once something is unsupported, another failure may only be due to its missing results.
      if (survey_.missing.empty())
        orThrow(status);
    }
    defineStandIns(node, frame);
  }
}

/// A data-dependent stride or offset has no value here, and export mostly reads one only to assert
/// that it is not negative. `unknown` collects these values, and those computed from them.
bool NodeImporter::skipsUnknownLayout(const Node &node, const Graph &graph,
                                      llvm::DenseSet<StringRef> &unknown) {
  auto readsUnknown = [&](const Argument &argument) {
    return llvm::any_of(argument.items, [&](const Item &x) { return unknown.contains(x.name); });
  };
  Role role = roleOf(node);
  Json recorded =
      role == Role::Layout && !node.outputs.empty() ? graph.recorded(node.outputs[0]) : Json();
  if (recorded ? symbols_.tryValueOf(recorded).has_value()
               : llvm::none_of(node.inputs, readsUnknown))
    return false;
  if (!llvm::is_contained({Role::Layout, Role::Arithmetic, Role::Assertion, Role::RangeAssertion},
                          role)) {
    survey_.missing.add(opOf(node) + ": a stride or offset that depends on data",
                        node.source.str());
    survey_.missingNodes.insert(&node);
    return false;
  }
  for (const Item &output : node.outputs)
    if (!output.name.empty())
      unknown.insert(output.name);
  return true;
}

void NodeImporter::importAndDefine(const Node &node, GraphFrame &frame, Vmap &vmap) {
  auto asPartOfNode = [&](auto step) {
    Status status = guarded(step);
    if (status.code() == StatusCode::Unsupported)
      survey_.missing.add(opOf(node) + ": " + featureOf(status), node.source.str());
    inContext([&] { return contextOf(node); }, [&] { orThrow(status); });
  };
  bool isMapped = false;
  asPartOfNode([&] { isMapped = vmap.import(node); });
  if (isMapped)
    return;
  // Not wrapped in `asPartOfNode`: the nodes of a nested graph add their own context to errors.
  std::vector<Value> values;
  if (roleOf(node) == Role::Wrapper)
    values = inlineBody(node, frame);
  else if (roleOf(node) == Role::Cond)
    values = importCond(node, frame, *this, state_);
  else if (roleOf(node) == Role::WhileLoop)
    values = importWhileLoop(node, frame, *this, state_);
  else if (roleOf(node) == Role::Scan)
    values = importScan(node, frame, *this);
  else if (roleOf(node) == Role::FlexAttention)
    values = importFlexAttention(node, frame, *this);
  asPartOfNode([&] {
    llvm::append_range(values, importNode(node, frame));
    defineOutputs(node, values, frame);
  });
}

void NodeImporter::defineStandIns(const Node &node, GraphFrame &frame) {
  // An output whose type atenc lacks stays undefined, and the nodes that read it are passed over.
  for (const Item &output : node.outputs)
    if (Json recorded = frame.graph().recorded(output))
      (void)guarded([&] { frame.define(output, standInFor(output, recorded)); });
}

Value NodeImporter::standInFor(const Item &output, Json recorded) {
  auto sizeOf = [&](Json size, Range range) {
    symbols_.equate(size, state_.newSymbol(range));
    return symbols_.valueOf(size);
  };
  if (output.kind == Item::Kind::Int)
    return Number::ofInt(sizeOf(recorded, {}));
  if (output.kind != Item::Kind::Tensor) {
    DType dtype = output.kind == Item::Kind::Bool ? DType::Bool : DType::F64;
    return Number::ofValue(aten::weight("", {}, dtype, aten::hostDevice.str()), state_);
  }
  Shape shape;
  for (Json size : recorded["sizes"].elements())
    shape.push_back(sizeOf(size, {0, Range::infinity}));
  return aten::weight("", shape, dtypeOf(recorded["dtype"]), deviceOf(recorded["device"]));
}

std::vector<Value> NodeImporter::importBody(const Graph &body, llvm::ArrayRef<Value> inputs) {
  if (inputs.size() != body.inputs.size())
    damaged("a nested graph takes ", body.inputs.size(), " values, but is given ", inputs.size());
  GraphFrame frame(body);
  for (auto [item, value] : llvm::zip(body.inputs, inputs))
    frame.define(item, value);
  importNodes(frame);
  std::vector<Value> outputs;
  outputs.reserve(body.outputs.size());
  for (const Item &output : body.outputs)
    outputs.push_back(frame.valueOf(output));
  return outputs;
}

Expr NodeImporter::importMapped(const Graph &body, llvm::ArrayRef<Expr> mapped,
                                llvm::ArrayRef<Value> captured) {
  if (mapped.size() + captured.size() != body.inputs.size() || body.outputs.size() != 1)
    damaged("expects a nested graph to take ", mapped.size() + captured.size(),
            " values and give one");
  GraphFrame frame(body);
  Vmap vmap(frame, autocast_);
  for (auto [item, tensor] : llvm::zip(body.inputs, mapped))
    vmap.mapOver(item, tensor);
  for (auto [item, value] : llvm::zip(llvm::drop_begin(body.inputs, mapped.size()), captured))
    frame.define(item, value);
  importNodes(frame, vmap);
  return frame.tensorOf(body.outputs.front());
}

Expr NodeImporter::zerosLike(Json recorded) {
  return aten::zeros(symbols_.shapeOf(recorded["sizes"]), dtypeOf(recorded["dtype"]),
                     deviceOf(recorded["device"]));
}

/// A wrapper's arguments are its settings, the graph, and then the graph's inputs.
std::vector<Value> NodeImporter::inlineBody(const Node &node, const GraphFrame &frame) {
  if (node.bodies.size() != 1)
    damaged("expects one graph in ", node.target.str(), ", but it has ", node.bodies.size());
  auto graph = llvm::find_if(node.inputs, [](auto &input) { return input.is(Item::Kind::Graph); });
  std::vector<Value> inputs;
  for (const Argument &argument : llvm::make_range(graph + 1, node.inputs.end()))
    for (const Item &item : argument.items)
      inputs.push_back(frame.valueOf(item));
  llvm::SaveAndRestore region(autocast_, autocast_.inside(node));
  return importBody(node.bodies.front(), inputs);
}

std::vector<Value> NodeImporter::importNode(const Node &node, const GraphFrame &frame) {
  switch (roleOf(node)) {
  case Role::Op:
    return importOp(node, frame);
  case Role::Arithmetic:
    return {importer::apply(node.target, numbersOf(node, frame), &state_)};
  case Role::Size:
    return {sizeOf(node, frame)};
  case Role::Numel:
    return {Number::ofInt(frame.tensorOf(node.item("self")).numel())};
  case Role::Layout: {
    // Types have no strides, so use the value that PyTorch recorded.
    const Item output = node.outputs.empty() ? Item() : node.outputs.front();
    if (output.name.empty())
      return {Value()};
    SymInt value = symbols_.valueOf(frame.graph().recorded(output));
    return {output.kind == Item::Kind::Bool ? Number::ofBool(value) : Number::ofInt(value)};
  }
  case Role::Assertion:
    assertAtRunTime(ne(integerOf(node, "self", frame), 0),
                    std::string(node.item("assert_msg").literal.string()));
    break;
  case Role::RangeAssertion:
    assertRange(node, frame);
    break;
  case Role::CustomOp:
    return importCustomOp(node, frame, symbols_);
  case Role::Ignored:
  case Role::Scan:
  case Role::FlexAttention:
  case Role::Wrapper:
  case Role::Cond:
  case Role::WhileLoop:
    break;
  }
  return {};
}

std::vector<Value> NodeImporter::importOp(const Node &node, const GraphFrame &frame) {
  const aten::OpSchema &schema = *aten::findSchema(node.target);
  if (schema.name == aten::ItemOp::getOperationName())
    return {Number::ofValue(frame.tensorOf(node.item("self")), state_)};
  if (Expr range = importComputedArange(node, frame, state_))
    return {range};
  if (Expr converted = importFloat8Conversion(node, frame))
    return {converted};

  llvm::SmallVector<Expr> results = buildOp(node, schema, frame, autocast_);
  std::vector<Value> values;
  for (const Expr &result : results) {
    if (!result)
      values.emplace_back();
    else if (result.isNumber())
      values.emplace_back(Number::ofValue(result, state_));
    else
      values.emplace_back(result);
  }
  mlir::Operation *op =
      results.empty() || !results[0] ? nullptr : results[0].value().getDefiningOp();
  if (op && mayAllocate(*aten::schemaOf(op)))
    recordOrder(node, frame.graph(), op);
  if (op)
    recordOffsetOfEmptyView(node, frame.graph(), symbols_, op);
  return values;
}

void NodeImporter::defineOutputs(const Node &node, llvm::ArrayRef<Value> values,
                                 GraphFrame &frame) {
  // A node with no results may be recorded with a single None output.
  if (values.empty() && node.outputs.size() == 1 && node.outputs[0].name.empty())
    return;
  if (values.size() != node.outputs.size())
    disagree(values.size(), " results, but PyTorch recorded ", node.outputs.size());
  for (auto [output, value] : llvm::zip(node.outputs, values)) {
    frame.define(output, value);
    Json recorded = frame.graph().recorded(output);
    const Number *number = std::get_if<Number>(&value);
    const Expr *tensor = std::get_if<Expr>(&value);
    if (!recorded)
      continue;
    if (output.kind != Item::Kind::Tensor ? !number : number != nullptr)
      disagree("a tensor where PyTorch recorded a number, or the reverse");
    if (number && number->dtype() == DType::I64)
      symbols_.equate(recorded, *number->integer());
    if (tensor)
      expectNoMissedCast(tensor->dtype(), storedDTypeOf(recorded["dtype"]), autocast_);
    if (tensor && node.target == "aten.unique_consecutive.default" &&
        recorded["sizes"].elements().size() > tensor->shape().size())
      aten::unsupported("dim=-1, for which PyTorch traces a wrong shape; count it from the front");
    // PyTorch traces the margin loss of one row as a vector, but eager's is 0-d.
    if (tensor && tensor->rank() == 0 &&
        llvm::is_contained(
            {"aten.multi_margin_loss.default", "aten.multilabel_margin_loss_forward.default"},
            node.target))
      continue;
    // Skip unread extra results: those saved for the backward pass have shapes that differ between
    // devices, and from eager's own.
    if (tensor && !agreesWith(recorded, *tensor) &&
        (&output == &node.outputs.front() || isRead(output, frame.graph())))
      disagree(aten::describe(tensor->value().getType()), ", but PyTorch recorded ",
               describeRecorded(recorded, symbols_));
  }
}

bool NodeImporter::agreesWith(Json recorded, const Expr &tensor) {
  std::vector<Json> sizes = recorded["sizes"].elements();
  if (storedDTypeOf(recorded["dtype"]) != tensor.dtype() || std::ssize(sizes) != tensor.rank())
    return false;
  for (auto [theirs, ours] : llvm::zip(sizes, tensor.shape())) {
    symbols_.equate(theirs, ours);
    if (std::optional<SymInt> size = symbols_.tryValueOf(theirs); size && eq(*size, ours).isFalse())
      return false;
  }
  return true;
}

std::string describeRecorded(Json type, Symbols &symbols) {
  std::vector<std::string> sizes;
  for (Json recorded : type["sizes"].elements()) {
    std::optional<SymInt> size = symbols.tryValueOf(recorded);
    sizes.push_back(size ? size->str() : "?");
  }
  return concat(nameOfDTypeCode(type["dtype"].integer()), "[", llvm::join(sizes, ", "), "] on ",
                deviceOf(type["device"]));
}

} // namespace atenc::importer
