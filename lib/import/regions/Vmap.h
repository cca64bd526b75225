#pragma once

#include "lib/import/graph/GraphFrame.h"
#include "lib/import/regions/Autocast.h"

namespace atenc::importer {

/// Whether a node is one of those with which export brackets the body of a `torch.vmap`.
bool isVmapMarker(const Node &node);

/// Imports `torch.vmap` over pointwise ops and indexing, which is what masks and associative scans
/// use. The body is exported for a single example. Here a tensor inside `depth` nested maps gets
/// that many leading batch dimensions, of size 1 where it is not batched, and the ops broadcast.
class Vmap {
public:
  Vmap(GraphFrame &frame, const Autocast &autocast) : frame_(frame), autocast_(autocast) {}

  /// Defines the input `item` of a graph that is traced for one element as all the elements of
  /// `value`.
  void mapOver(const Item &item, const aten::Expr &value) {
    frame_.define(item, value);
    depths_[item.name] = value.rank();
  }

  /// Builds the node and defines its outputs, if it is a marker or reads a mapped tensor.
  bool import(const Node &node);

private:
  void enter(const Node &node);
  void leave(const Node &node);
  void mapOp(const Node &node, std::int64_t depth);
  void define(const Node &node, const aten::Expr &value, std::int64_t depth);
  /// The tensor with `depth` leading dimensions, and at least `rank` after them.
  aten::Expr aligned(const Item &item, std::int64_t depth, std::int64_t rank = 0) const;
  std::int64_t depthOf(const Item &item) const { return depths_.lookup(item.name); }
  std::int64_t rankOf(const Item &item) const {
    return frame_.tensorOf(item).rank() - depthOf(item);
  }

  GraphFrame &frame_;
  const Autocast &autocast_;
  llvm::DenseMap<llvm::StringRef, std::int64_t> depths_;
};

} // namespace atenc::importer
