#include "lib/import/archive/ExportedProgram.h"

#include "dialects/aten/AtenDialect.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/rules/Quantization.h"
#include "lib/import/Errors.h"
#include "lib/import/archive/Subclasses.h"
#include "lib/import/graph/CustomOps.h"
#include "lib/import/graph/DefaultDType.h"
#include "runtime/base/InputLimits.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

using Kind = Item::Kind;

constexpr std::int64_t schemaVersion = 8;
constexpr int maxGraphDepth = 64;

/// `key` is the tag of PyTorch's argument union, in the singular: `as_int` for `as_ints`.
Item parseItem(StringRef key, Json value) {
  // Only atenc's own serializer writes this, for the lists of tensors and numbers that regions
  // take.
  if (key == "as_operand") {
    auto [innerKey, inner] = value.choice();
    return innerKey == "as_operand" ? Item{Kind::Other} : parseItem(innerKey, inner);
  }
  if (key == "as_optional_tensor" || key.starts_with("as_sym_")) {
    auto [innerKey, inner] = value.choice();
    bool isNamed = innerKey == "as_name";
    Item item = isNamed ? parseItem(concat("as_", key.substr(key.rfind('_') + 1).str()), {})
                : StringRef(innerKey).count('_') == 1 ? parseItem(innerKey, inner)
                                                      : Item{Kind::Other};
    if (isNamed)
      item.name = inner.string();
    return item;
  }
  if (key == "as_tensor")
    return {Kind::Tensor, value["name"].string()};
  Kind kind = llvm::StringSwitch<Kind>(key)
                  .Case("as_none", Kind::None)
                  .Case("as_bool", Kind::Bool)
                  .Case("as_int", Kind::Int)
                  .Case("as_float", Kind::Float)
                  .Case("as_complex", Kind::Complex)
                  .Case("as_string", Kind::String)
                  .Case("as_scalar_type", Kind::DType)
                  .Case("as_device", Kind::Device)
                  .Case("as_layout", Kind::Layout)
                  .Case("as_memory_format", Kind::MemoryFormat)
                  .Case("as_graph", Kind::Graph)
                  .Default(Kind::Other);
  return {kind, {}, value};
}

Argument parseArgument(Json json) {
  auto [name, value] = json.choice();
  StringRef key = name;
  Argument argument;
  argument.isList = key.consume_back("s");
  if (!argument.isList)
    argument.items.push_back(parseItem(key, value));
  else
    for (Json element : value.elements())
      argument.items.push_back(parseItem(key, element));
  return argument;
}

std::vector<Item> parseItems(Json arguments) {
  std::vector<Item> items;
  for (Json argument : arguments.elements())
    llvm::append_range(items, parseArgument(argument).items);
  return items;
}

bool belongsToTorch(StringRef file) {
  if (file.starts_with("<eval_with_key>") || file.contains("-packages/torch/") ||
      file.contains("-packages\\torch\\"))
    return true;
  // A checkout of PyTorch, as opposed to a folder of the user's with that name.
  StringRef inside = file.rsplit("/torch/").second;
  return llvm::any_of(std::array{"_", "amp/", "autograd/", "export/", "fx/", "nn/", "utils/"},
                      [&](StringRef start) { return inside.starts_with(start); });
}

/// The innermost frame of a Python traceback that is not PyTorch's own.
std::optional<SourceLine> usersLine(StringRef trace) {
  while (!trace.empty()) {
    size_t newline = trace.rfind('\n');
    StringRef frame = trace.substr(newline + 1).ltrim();
    trace = trace.take_front(newline == StringRef::npos ? 0 : newline);
    if (!frame.consume_front("File \""))
      continue;
    auto [file, rest] = frame.split("\", line ");
    if (unsigned line = 0; !rest.consumeInteger(10, line) && !belongsToTorch(file))
      return SourceLine{file, line};
  }
  return std::nullopt;
}

Graph parseGraph(Json json, SourceLine enclosing, int depth);

Node parseNode(Json json, SourceLine enclosing, int depth) {
  Node node{.target = json["target"].string(), .source = enclosing};
  node.target.consume_front("torch.ops.");
  if (node.target.empty())
    damaged("a node names no op");
  if (Json trace = json.find("metadata").find("stack_trace"))
    node.source = usersLine(trace.string()).value_or(enclosing);
  for (Json input : json["inputs"].elements()) {
    Argument &argument = node.inputs.emplace_back(parseArgument(input["arg"]));
    argument.name = input["name"].string();
    if (argument.is(Kind::Graph))
      node.bodies.push_back(parseGraph(argument.items[0].literal["graph"], node.source, depth + 1));
  }
  node.outputs = parseItems(json["outputs"]);
  return node;
}

/// Export keeps random ops whose results are unused, such as the draw for layer drop in training.
void dropUnreadRandomNumbers(Graph &graph) {
  auto draws = [](const Node &node) {
    return node.target.starts_with("aten.rand") && !node.target.starts_with("aten.random_") &&
           !node.find("out");
  };
  if (llvm::none_of(graph.nodes, draws))
    return;
  llvm::DenseSet<StringRef> read;
  for (const Node &node : graph.nodes)
    for (const Argument &argument : node.inputs)
      for (const Item &item : argument.items)
        read.insert(item.name);
  for (const Item &output : graph.outputs)
    read.insert(output.name);
  llvm::erase_if(graph.nodes, [&](const Node &node) {
    return draws(node) && llvm::none_of(node.outputs, [&](const Item &output) {
             return read.contains(output.name);
           });
  });
}

Graph parseGraph(Json json, SourceLine enclosing, int depth) {
  limits::expectAtMost(maxGraphDepth, "levels of nested graphs", depth);
  for (auto [name, type] : json.find("tensor_values").members())
    for (std::string_view part : {"sizes", "strides"})
      limits::expectAtMost(limits::rank, "dimensions in a tensor",
                           type.find(part).elements().size());
  Graph graph{parseItems(json["inputs"]), parseItems(json["outputs"]), {}, json};
  for (Json node : json["nodes"].elements())
    graph.nodes.push_back(parseNode(node, enclosing, depth));
  dropUnreadRandomNumbers(graph);
  return graph;
}

std::uint64_t countNodes(const Graph &graph) {
  std::uint64_t count = graph.nodes.size();
  for (const Node &node : graph.nodes)
    for (const Graph &body : node.bodies)
      count += countNodes(body);
  return count;
}

InputSpec parseInputSpec(Json json, const Item &input) {
  auto [what, spec] = json.choice();
  if (what == "user_input")
    return {InputSpec::Kind::User, input.name};
  if (what == "constant_input")
    return {InputSpec::Kind::User, spec["name"].string()};
  if (what != "parameter" && what != "buffer" && what != "tensor_constant")
    return {InputSpec::Kind::Other, what};
  if (input.kind != Kind::Tensor)
    damaged("expects a ", what, " to be a tensor");
  return {what == "tensor_constant" ? InputSpec::Kind::Constant : InputSpec::Kind::Weight,
          spec[concat(what, "_name")].string()};
}

OutputSpec parseOutputSpec(Json json, const std::vector<InputSpec> &inputs) {
  auto [what, spec] = json.choice();
  StringRef subject = what;
  if (!subject.consume_back("_mutation"))
    return {what == "user_output" ? OutputSpec::Kind::User : OutputSpec::Kind::Other, 0, what};
  std::string_view name = spec[subject.str() + "_name"].string();
  auto target = llvm::find_if(inputs, [&](const InputSpec &input) {
    return input.name == name && (input.kind == InputSpec::Kind::User) == (subject == "user_input");
  });
  if (target == inputs.end())
    damaged("an output is written to '", name, "', which is not an input");
  return {OutputSpec::Kind::Mutation, static_cast<size_t>(target - inputs.begin()), what};
}

std::vector<Json> specsFor(const std::vector<Item> &items, Json specs) {
  std::vector<Json> elements = specs.elements();
  if (elements.size() != items.size())
    damaged("the signature describes ", elements.size(), " values where the graph has ",
            items.size());
  return elements;
}

} // namespace

std::string SourceLine::str() const { return file.empty() ? "" : concat(file, ":", line); }

const Argument *Node::find(std::string_view name) const {
  auto found = std::ranges::find(inputs, name, &Argument::name);
  return found == inputs.end() ? nullptr : &*found;
}

const Item &Node::item(std::string_view name) const {
  const Argument *argument = find(name);
  if (!argument || argument->isList)
    damaged("expects one value for '", name, "'");
  return argument->items.front();
}

Json Graph::recorded(const Item &item) const {
  if (item.name.empty())
    return {};
  return json
      .find(item.kind == Kind::Tensor ? "tensor_values"
            : item.kind == Kind::Int  ? "sym_int_values"
            : item.kind == Kind::Bool ? "sym_bool_values"
                                      : "sym_float_values")
      .find(item.name);
}

std::optional<DType> Graph::recordedDType(const Node &node) const {
  bool isTensor = !node.outputs.empty() && node.outputs[0].kind == Kind::Tensor;
  Json type = isTensor ? recorded(node.outputs[0]) : Json();
  return type ? dtypeOfCode(type["dtype"].integer()) : std::nullopt;
}

ExportedProgram::ExportedProgram(std::string_view json) : document(json, "the program") {
  Json root = document.root();
  if (Json version = root.find("schema_version");
      version && version["major"].integer() != schemaVersion)
    aten::unsupported("version ", version["major"].integer(), " of PyTorch's export schema; ",
                      "atenc reads version ", schemaVersion, ", which PyTorch 2.9 to 2.16 write");
  Json module = root["graph_module"];
  graph = parseGraph(module["graph"], {}, 0);
  limits::expectAtMost(limits::nodes, "nodes in a program", countNodes(graph));
  // Only the Python package writes this field.
  Json stated = root.find("default_dtype");
  findDefaultDTypes(graph, stated ? dtypeOf(stated) : DType::F32);
  // Python has a custom op's decomposition or kernel, and so uses those.
  if (!stated)
    findCustomOps(graph);
  Json signature = module["signature"];
  for (Json spec : specsFor(graph.inputs, signature["input_specs"]))
    inputs.push_back(parseInputSpec(spec, graph.inputs[inputs.size()]));
  for (Json spec : specsFor(graph.outputs, signature["output_specs"]))
    outputs.push_back(parseOutputSpec(spec, inputs));
  unwrapSubclasses(*this);

  ranges = root.find("range_constraints");
  guards = root.find("guards_code");
  namedTupleFields = module.find("treespec_namedtuple_fields");
  if (std::vector<Json> calls = module.find("module_call_graph").elements(); !calls.empty())
    callSignature = calls.front().find("signature");
}

std::string nameOfDTypeCode(std::int64_t code) {
  constexpr std::array common{"u8",  "i8",        "i16",       "i32",        "i64",  "f16", "f32",
                              "f64", "complex32", "complex64", "complex128", "bool", "bf16"};
  constexpr std::array rare{"u16",
                            "float8_e4m3fn",
                            "float8_e5m2",
                            "float8_e4m3fnuz",
                            "float8_e5m2fnuz",
                            "float8_e8m0fnu",
                            "u32",
                            "u64"};
  constexpr std::int64_t firstRare = 28;
  if (code >= 1 && code <= std::ssize(common))
    return common[code - 1];
  if (code >= firstRare && code < firstRare + std::ssize(rare))
    return rare[code - firstRare];
  return concat("number ", code);
}

std::optional<DType> dtypeOfCode(std::int64_t code) { return dtypeNamed(nameOfDTypeCode(code)); }

DType dtypeOf(Json code) {
  if (std::optional<DType> dtype = dtypeOfCode(code.integer()))
    return *dtype;
  aten::unsupported("dtype ", nameOfDTypeCode(code.integer()));
}

bool isFloat8(Json code) { return aten::float8Named(nameOfDTypeCode(code.integer())) != nullptr; }

std::string deviceOf(Json device) {
  std::string name(device["type"].string());
  if (name.empty())
    damaged("a device has no name");
  if (Json index = device.find("index"); index && name != aten::hostDevice)
    name += concat(":", index.integer());
  return aten::canonicalDevice(name);
}

} // namespace atenc::importer
