#include "lib/import/archive/SampleInputs.h"

#include "dialects/aten/Diagnostics.h"
#include "lib/import/Errors.h"
#include "lib/import/archive/InputTree.h"
#include "lib/import/graph/Signature.h"
#include "runtime/formats/TorchSave.h"

namespace atenc::importer {
namespace {

using runtime::Pickled;
using runtime::scalarTensor;
using runtime::TorchSave;
using Kind = Pickled::Kind;

/// Example inputs are optional, so `readSampleInputs` catches this error and returns none.
[[noreturn]] void refuseExamples() { aten::unsupported("example inputs that are not plain data"); }

void expectUsable(bool isUsable) {
  if (!isUsable)
    refuseExamples();
}

const Pickled &itemOf(const Pickled &value, std::size_t position) {
  expectUsable(position < value.items.size());
  return *value.items[position];
}

const Pickled &memberOf(const Pickled &value, std::string_view key) {
  for (auto [own, member] : llvm::concat<const std::pair<const Pickled *, const Pickled *>>(
           value.members, value.attributes))
    if (own->kind == Kind::Int ? std::to_string(own->integer) == key : own->text == key)
      return *member;
  refuseExamples();
}

void flatten(const Pickled &value, const InputTree &tree, std::vector<const Pickled *> &leaves) {
  if (tree.leaf)
    leaves.push_back(&value);
  bool isKeyed = !(value.members.empty() && value.attributes.empty()) &&
                 tree.keys.size() == tree.children.size();
  for (auto [position, child] : llvm::enumerate(tree.children))
    flatten(isKeyed ? memberOf(value, tree.keys[position]) : itemOf(value, position), child,
            leaves);
}

std::int64_t integerOf(const Pickled &value) {
  expectUsable(value.kind == Kind::Int);
  return value.integer;
}

Tensor exampleOf(const Pickled &value, const Item &input, const Graph &graph, TorchSave &file) {
  if (input.kind == Item::Kind::Tensor) {
    Tensor example = file.tensorOf(value);
    expectUsable(example.dtype() == dtypeOf(graph.recorded(input)["dtype"]));
    return example;
  }
  if (input.kind == Item::Kind::Bool)
    return scalarTensor(DType::Bool, integerOf(value) != 0);
  if (input.kind == Item::Kind::Int)
    return scalarTensor(DType::I64, integerOf(value));
  expectUsable(value.kind == Kind::Float);
  return scalarTensor(DType::F64, value.real);
}

std::vector<Tensor> readExamples(const Blob &file, const ExportedProgram &program) {
  expectUsable(!file.bytes.empty());
  TorchSave saved = TorchSave::nestedIn(file);
  std::vector<const Pickled *> leaves;
  flatten(saved.root(), InputTree::of(program), leaves);

  std::vector<Tensor> examples;
  std::size_t position = 0;
  for (auto [input, spec] : llvm::zip(program.graph.inputs, program.inputs)) {
    if (spec.kind != InputSpec::Kind::User)
      continue;
    expectUsable(position < leaves.size());
    if (const Pickled &leaf = *leaves[position++]; isArgument(input))
      examples.push_back(exampleOf(leaf, input, program.graph, saved));
  }
  return examples;
}

} // namespace

std::vector<Tensor> readSampleInputs(const Blob &file, const ExportedProgram &program) {
  auto examples = guarded([&] { return readExamples(file, program); });
  if (examples.status().code() == StatusCode::Unsupported)
    return {};
  return orThrow(std::move(examples));
}

} // namespace atenc::importer
