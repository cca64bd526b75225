#include "lib/import/SampleInputs.h"

#include "dialects/aten/Diagnostics.h"
#include "lib/import/Archive.h"
#include "lib/import/Errors.h"
#include "lib/import/InputTree.h"
#include "lib/import/Pickle.h"
#include "lib/import/Signature.h"

namespace atenc::importer {
namespace {

using Kind = Pickled::Kind;
using runtime::Zip;

/// The program runs without example inputs, so those that cannot be used are only left out.
void expectUsable(bool isUsable) {
  if (!isUsable)
    aten::unsupported("example inputs that are not plain data");
}

const Pickled &itemOf(const Pickled &value, std::size_t position) {
  expectUsable(position < value.items.size());
  return *value.items[position];
}

const Pickled &memberOf(const Pickled &value, std::string_view key) {
  auto found = llvm::find_if(value.members, [&](const auto &member) {
    const Pickled &own = *member.first;
    return own.kind == Kind::Int ? std::to_string(own.integer) == key : own.text == key;
  });
  expectUsable(found != value.members.end());
  return *found->second;
}

void flatten(const Pickled &value, const InputTree &tree, std::vector<const Pickled *> &leaves) {
  if (tree.leaf)
    leaves.push_back(&value);
  bool isKeyed = !value.members.empty() && tree.keys.size() == tree.children.size();
  for (auto [position, child] : llvm::enumerate(tree.children))
    flatten(isKeyed ? memberOf(value, tree.keys[position]) : itemOf(value, position), child,
            leaves);
}

std::int64_t integerOf(const Pickled &value) {
  expectUsable(value.kind == Kind::Int);
  return value.integer;
}

std::vector<std::int64_t> integersOf(const Pickled &value) {
  std::vector<std::int64_t> integers;
  integers.reserve(value.items.size());
  for (const Pickled *item : value.items)
    integers.push_back(integerOf(*item));
  return integers;
}

const char *storageClassOf(DType dtype) {
  constexpr std::array classes{"Bool", "Byte", "Char",     "Short", "Int",
                               "Long", "Half", "BFloat16", "Float", "Double"};
  return classes[static_cast<std::size_t>(dtype)];
}

/// What `_rebuild_tensor_v2` is called with: `("storage", class, key, ...), offset, sizes,
/// strides`.
const Pickled &rebuildArgumentsOf(const Pickled &value) {
  const Pickled &call = value.text.starts_with("_rebuild_parameter") ? itemOf(value, 0) : value;
  // A tensor with Python attributes, which a dynamic export leaves on its inputs, is wrapped.
  if (call.text == "_rebuild_from_type_v2") {
    expectUsable(itemOf(call, 0).text == "_rebuild_tensor_v2" && itemOf(call, 1).text == "Tensor");
    return itemOf(call, 2);
  }
  expectUsable(call.text == "_rebuild_tensor_v2");
  return call;
}

Tensor tensorOf(const Pickled &value, DType dtype, Zip &zip) {
  const Pickled &call = rebuildArgumentsOf(value);
  // A seventh argument marks a tensor whose values are the negatives of those stored.
  expectUsable(call.items.size() <= 6);
  const Pickled &storage = itemOf(call, 0);
  expectUsable(itemOf(storage, 1).text == concat(storageClassOf(dtype), "Storage"));
  return viewOfStorage(zip.read(concat("data/", itemOf(storage, 2).text)), dtype,
                       integersOf(itemOf(call, 2)), integersOf(itemOf(call, 3)),
                       integerOf(itemOf(call, 1)));
}

template <typename T>
Tensor scalarTensor(DType dtype, T value) {
  Tensor tensor = orThrow(Tensor::empty(dtype, {}));
  *tensor.data<T>() = value;
  return tensor;
}

Tensor exampleOf(const Pickled &value, const Item &input, const Graph &graph, Zip &zip) {
  if (input.kind == Item::Kind::Tensor)
    return tensorOf(value, dtypeOf(graph.recorded(input)["dtype"]), zip);
  if (input.kind == Item::Kind::Bool)
    return scalarTensor(DType::Bool, integerOf(value) != 0);
  if (input.kind == Item::Kind::Int)
    return scalarTensor(DType::I64, integerOf(value));
  expectUsable(value.kind == Kind::Float);
  return scalarTensor(DType::F64, value.real);
}

std::vector<Tensor> readExamples(const Blob &file, const ExportedProgram &program) {
  expectUsable(!file.bytes.empty());
  // `torch.save` compresses nothing, and the outer archive may have grown already.
  Zip zip(file, /*unpackedBytesPerByte=*/1);
  zip.enterFolderOf("data.pkl");
  Pickle pickle(zip.readDocument("data.pkl").bytes);
  std::vector<const Pickled *> leaves;
  flatten(pickle.root(), InputTree::of(program), leaves);

  std::vector<Tensor> examples;
  std::size_t position = 0;
  for (auto [input, spec] : llvm::zip(program.graph.inputs, program.inputs)) {
    if (spec.kind != InputSpec::Kind::User)
      continue;
    expectUsable(position < leaves.size());
    if (const Pickled &leaf = *leaves[position++]; isArgument(input))
      examples.push_back(exampleOf(leaf, input, program.graph, zip));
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
