#include "lib/import/archive/InputTree.h"

#include "lib/import/Errors.h"
#include "runtime/base/InputLimits.h"

#include "llvm/ADT/STLExtras.h"

namespace atenc::importer {
namespace {

constexpr int maxDepth = 200;

std::vector<std::string> keysIn(Json list) {
  std::vector<std::string> keys;
  for (Json key : list.elements())
    keys.push_back(key.isString() ? std::string(key.string()) : key.scalarText());
  return keys;
}

std::vector<std::string> keysOf(Json context, Json namedTupleFields) {
  if (!context.isString())
    return keysIn(context.find("dict_context"));
  if (Json tuple = namedTupleFields.find(context.string()))
    return keysIn(tuple["field_names"]);
  JsonDocument document(context.string(), "context");
  std::vector<Json> parts = document.root().elements();
  // A dataclass lists the fields that it has, and then those that are None.
  return keysIn(!parts.empty() && parts[0].isArray() ? parts[0] : document.root());
}

std::optional<std::size_t> follow(const InputTree *tree, llvm::ArrayRef<std::string> path) {
  for (const std::string &step : path)
    tree = tree ? tree->child(step) : nullptr;
  return tree ? tree->leaf : std::nullopt;
}

} // namespace

InputTree InputTree::parse(Json spec, Json namedTupleFields, std::size_t &leaves, int depth) {
  limits::expectAtMost(maxDepth, "levels of nested inputs", depth);
  InputTree tree;
  Json type = spec.find("type");
  if (!type) {
    tree.leaf = leaves++;
    return tree;
  }
  for (Json child : spec["children_spec"].elements())
    tree.children.push_back(parse(child, namedTupleFields, leaves, depth + 1));
  tree.isDict_ = llvm::StringRef(type.string()).ends_with_insensitive("dict");
  // A type that the user registered may have any context.
  auto keys = guarded([&] { return keysOf(spec["context"], namedTupleFields); });
  if (keys && keys->size() == tree.children.size())
    tree.keys = *std::move(keys);
  return tree;
}

InputTree InputTree::of(const ExportedProgram &program) {
  Json text = program.callSignature.find("in_spec");
  if (!text)
    return {};
  JsonDocument document(text.string(), "in_spec");
  std::vector<Json> versionAndSpec = document.root().elements();
  if (versionAndSpec.size() != 2)
    damaged("expects a version and a tree in 'in_spec'");
  std::size_t leaves = 0;
  InputTree tree = parse(versionAndSpec[1], program.namedTupleFields, leaves, 0);
  std::size_t inputs = std::ranges::count(program.inputs, InputSpec::Kind::User, &InputSpec::kind);
  if (leaves != inputs)
    damaged("'in_spec' describes ", leaves, " inputs where the graph has ", inputs);
  if (tree.children.size() == 2) {
    InputTree &positional = tree.children[0];
    positional.keys = keysIn(program.callSignature.find("forward_arg_names"));
    positional.keys.resize(std::min(positional.keys.size(), positional.children.size()));
  }
  return tree;
}

const InputTree *InputTree::child(std::string_view key) const {
  if (auto found = llvm::find(keys, key); found != keys.end())
    return &children[found - keys.begin()];
  std::size_t position = 0;
  if (isDict_ || llvm::StringRef(key).getAsInteger(10, position) || position >= children.size())
    return nullptr;
  return &children[position];
}

std::optional<std::size_t> InputTree::leafAt(llvm::ArrayRef<std::string> path) const {
  if (children.size() != 2 || path.empty())
    return std::nullopt;
  const InputTree &positional = children[0], &keywords = children[1];
  for (const InputTree *group : {&positional, &keywords})
    if (std::optional<std::size_t> found = follow(group, path))
      return found;
  if (path.size() < 2)
    return std::nullopt;
  // The elements of `*rest` are named rest_0, rest_1 and so on, and `**options` has no name.
  if (const InputTree *element = positional.child(path[0] + "_" + path[1]))
    return follow(element, path.drop_front(2));
  return follow(&keywords, path.drop_front());
}

} // namespace atenc::importer
