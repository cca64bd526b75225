#include "lib/import/regions/Vmap.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Common.h"
#include "lib/import/Errors.h"
#include "lib/import/graph/Binding.h"

namespace atenc::importer {
namespace {

using aten::Expr;

constexpr llvm::StringRef markerPrefix = "torch._functorch.predispatch.";
constexpr std::int64_t maxDepth = 64;

/// A marker's arguments have no names.
const Item &itemAt(const Node &node, std::size_t position) {
  if (position >= node.inputs.size() || node.inputs[position].isList)
    damaged("expects one value as argument ", position);
  return node.inputs[position].items.front();
}

std::int64_t levelAt(const Node &node, std::size_t position, std::int64_t least) {
  std::int64_t level = itemAt(node, position).literal.integer();
  if (level < std::max<std::int64_t>(least, 1) || level > maxDepth)
    damaged("level ", level, " is not that of the innermost map");
  return level;
}

std::vector<Item> tensorsOf(const Node &node) {
  std::vector<Item> tensors;
  for (const Argument &argument : node.inputs)
    llvm::copy_if(argument.items, std::back_inserter(tensors),
                  [](const Item &item) { return item.kind == Item::Kind::Tensor; });
  return tensors;
}

/// Whether the node is `self[indices]` with a tensor for each index.
bool indexesLeadingDims(const Node &node) {
  return node.target == "aten.index.Tensor" && node.find("indices") &&
         tensorsOf(node).size() == node.find("indices")->items.size() + 1;
}

} // namespace

bool isVmapMarker(const Node &node) {
  llvm::StringRef name = node.target;
  return name.consume_front(markerPrefix) &&
         llvm::is_contained({"_add_batch_dim", "_remove_batch_dim", "_vmap_increment_nesting",
                             "_vmap_decrement_nesting", "lazy_load_decompositions"},
                            name);
}

bool Vmap::import(const Node &node) {
  if (isVmapMarker(node)) {
    if (node.target.ends_with("_add_batch_dim"))
      enter(node);
    else if (node.target.ends_with("_remove_batch_dim"))
      leave(node);
    return true;
  }
  // These read no more than a dtype and a device.
  if (depths_.empty() || node.target.starts_with("aten.new_") ||
      node.target.starts_with("aten._assert_tensor_metadata"))
    return false;
  std::int64_t depth = 0;
  for (const Item &item : tensorsOf(node))
    depth = std::max(depth, depthOf(item));
  if (depth > 0)
    mapOp(node, depth);
  return depth > 0;
}

/// `_add_batch_dim(tensor, dim, level)`
void Vmap::enter(const Node &node) {
  const Item &item = itemAt(node, 0);
  std::int64_t level = levelAt(node, 2, depthOf(item) + 1);
  std::int64_t dim = aten::wrapDim(itemAt(node, 1).literal.integer(), rankOf(item));
  define(node, aten::movedim(aligned(item, level - 1), level - 1 + dim, level - 1), level);
}

/// `_remove_batch_dim(tensor, level, size, dim)`
void Vmap::leave(const Node &node) {
  const Item &item = itemAt(node, 0);
  std::int64_t outer = levelAt(node, 1, depthOf(item)) - 1;
  Number size = frame_.numberOf(itemAt(node, 2));
  if (!size.integer())
    damaged("expects the size of a map to be an int");
  std::int64_t dim = aten::wrapDim(itemAt(node, 3).literal.integer(), rankOf(item) + 1);
  Expr value = aligned(item, outer + 1);
  value = aten::broadcastTo(value, aten::withSize(value.shape(), outer, *size.integer()));
  define(node, aten::movedim(value, outer, outer + dim), outer);
}

void Vmap::mapOp(const Node &node, std::int64_t depth) {
  const aten::OpSchema *schema = aten::findSchema(node.target);
  std::vector<Item> operands = tensorsOf(node);
  auto dtypeOf = [&](const Item &item) { return frame_.tensorOf(item).dtype(); };
  auto isMappedScalar = [&](const Item &item) { return depthOf(item) && !rankOf(item); };
  if (indexesLeadingDims(node) && !depthOf(operands.front())) {
    operands.erase(operands.begin());
    if (llvm::any_of(operands, [&](const Item &item) { return bytesOf(dtypeOf(item)) == 1; }))
      aten::unsupported("indexing with a mask under torch.vmap");
  } else if (!schema || schema->isInPlace() ||
             !(schema->isPointwise ||
               llvm::is_contained({"aten.to", "aten._to_copy", "aten.clone"}, schema->name))) {
    aten::unsupported("this op under torch.vmap");
  } else if (llvm::any_of(operands, isMappedScalar)) {
    // With batch dimensions, a 0-d tensor would lose its lower priority in type promotion.
    std::vector<DType> dtypes;
    llvm::transform(operands, std::back_inserter(dtypes), dtypeOf);
    llvm::erase(dtypes, DType::Bool);
    if (!llvm::all_equal(dtypes) &&
        llvm::any_of(operands, [&](const Item &item) { return rankOf(item) > 0; }))
      aten::unsupported("type promotion of a 0-d tensor under torch.vmap");
  }

  std::int64_t rank = 0;
  for (const Item &item : operands)
    rank = std::max(rank, rankOf(item));
  // Where every tensor is 0-d, all get the batch dimensions, and so keep their equal priority.
  auto isAligned = [&](const Item &item) {
    return depthOf(item) ||
           (rank == 0 && schema->isPointwise && item.kind == Item::Kind::Tensor &&
            frame_.tensorOf(item).device() ==
                frame_.tensorOf(*llvm::find_if(operands, isMappedScalar)).device());
  };
  GraphFrame mapped(frame_.graph());
  for (const Argument &argument : node.inputs)
    for (const Item &item : argument.items)
      mapped.define(item, isAligned(item) ? aligned(item, depth, rank) : frame_.valueOf(item));
  define(node, buildOp(node, *schema, mapped, autocast_).front(), depth);
}

void Vmap::define(const Node &node, const Expr &value, std::int64_t depth) {
  if (node.outputs.size() != 1 || node.outputs.front().kind != Item::Kind::Tensor)
    damaged("expects one tensor as the output");
  frame_.define(node.outputs.front(), value);
  if (depth > 0)
    depths_[node.outputs.front().name] = depth;
}

Expr Vmap::aligned(const Item &item, std::int64_t depth, std::int64_t rank) const {
  Expr value = frame_.tensorOf(item);
  while (value.rank() < depth + std::max(rank, rankOf(item)))
    value = aten::unsqueeze(value, depthOf(item));
  return value;
}

} // namespace atenc::importer
