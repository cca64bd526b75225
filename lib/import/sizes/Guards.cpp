#include "lib/import/sizes/Guards.h"

#include "lib/import/Errors.h"
#include "lib/import/archive/InputTree.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

/// The access path after `L` in a guard such as `L['x'][0].size()[1]`. A call is the step `()`.
std::optional<std::vector<std::string>> pathOf(const Expression &expression) {
  std::vector<std::string> path;
  const Expression *part = &expression;
  for (; part->operands.size() == 1; part = &part->operands.front())
    path.insert(path.begin(), part->kind == Expression::Kind::Call ? "()" : part->text);
  if (part->kind != Expression::Kind::Name || part->text != "L")
    return std::nullopt;
  return path;
}

/// The inputs, as guards name them.
class GuardedInputs {
public:
  GuardedInputs(const ExportedProgram &program, Symbols &symbols)
      : graph_(program.graph), symbols_(symbols), tree_(InputTree::of(program)) {
    for (auto [input, spec] : llvm::zip(graph_.inputs, program.inputs))
      if (spec.kind == InputSpec::Kind::User)
        inputs_.push_back(input);
  }

  std::optional<Number> operator()(const Expression &expression) const {
    std::optional<std::vector<std::string>> steps = pathOf(expression);
    if (!steps)
      return std::nullopt;
    llvm::ArrayRef<std::string> path = *steps;
    size_t call = llvm::find(path, "()") - path.begin();
    if (call == path.size())
      return numberOf(inputAt(path));
    if (call == 0)
      aten::unsupported("a call of 'L'");
    Json type = graph_.recorded(inputAt(path.take_front(call - 1)));
    return Number::ofInt(
        symbols_.valueOf(propertyOf(type, path[call - 1], path.drop_front(call + 1))));
  }

private:
  const Item &inputAt(llvm::ArrayRef<std::string> path) const {
    std::optional<size_t> leaf = tree_.leafAt(path);
    // A strict export calls the program through a wrapper whose parameter is `flat_args`.
    if (size_t position = 0; !leaf && path.size() == 2 && path[0] == "flat_args" &&
                             !StringRef(path[1]).getAsInteger(10, position))
      leaf = position;
    if (!leaf || *leaf >= inputs_.size())
      aten::unsupported("a condition on '", llvm::join(path, "."), "', which is not an input");
    return inputs_[*leaf];
  }

  Number numberOf(const Item &input) const {
    if (input.kind != Item::Kind::Int)
      aten::unsupported("a condition on an input that is neither a size nor an int");
    return Number::ofInt(input.name.empty() ? input.literal.integer()
                                            : symbols_.valueOf(graph_.recorded(input)));
  }

  static Json propertyOf(Json type, const std::string &method, llvm::ArrayRef<std::string> index) {
    if (method == "storage_offset" && index.empty())
      return type[method];
    if ((method == "size" || method == "stride") && index.size() == 1) {
      std::vector<Json> values = type[method + "s"].elements();
      if (size_t dim = 0; !StringRef(index[0]).getAsInteger(10, dim) && dim < values.size())
        return values[dim];
    }
    aten::unsupported("this use of a tensor's '", method, "'");
  }

  const Graph &graph_;
  Symbols &symbols_;
  InputTree tree_;
  std::vector<Item> inputs_;
};

/// `x.size()[0]` for `L['x'].size()[0]`.
std::string readable(StringRef guard) {
  std::string text;
  for (size_t start = 0; (start = guard.find("L['")) != StringRef::npos;) {
    auto [name, rest] = guard.substr(start + 3).split("']");
    text += (guard.take_front(start) + name).str();
    guard = rest;
  }
  return text + guard.str();
}

} // namespace

void assertAtRunTime(const SymInt &condition, const std::string &message) {
  if (!condition.isTrue())
    aten::Scope::current().guard({condition, message});
}

void importGuards(const ExportedProgram &program, Symbols &symbols, aten::FunctionState &state) {
  for (const aten::Requirement &range : symbols.derivedRanges(program))
    assertAtRunTime(range.condition, range.message);
  std::vector<Json> guards = program.guards.elements();
  if (guards.empty())
    return;
  GuardedInputs inputs(program, symbols);
  for (Json guard : guards) {
    std::string text = readable(guard.string());
    if (constexpr size_t longest = 300; text.size() > longest)
      text.replace(longest, std::string::npos, "...");
    inContext([&] { return "the guard " + text; },
              [&] {
                Number holds = evaluate(parseExpression(guard.string()), inputs, &state);
                if (holds.dtype() != DType::Bool)
                  holds = importer::apply("ne", {holds, Number::ofInt(0)}, &state);
                assertAtRunTime(*holds.integer(), "the program was exported for " + text);
              });
  }
}

} // namespace atenc::importer
