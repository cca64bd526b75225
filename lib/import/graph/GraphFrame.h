#pragma once

#include "lib/import/archive/ExportedProgram.h"
#include "lib/import/sizes/Number.h"

namespace atenc::importer {

/// A tensor, a number, or monostate: None, or an object that the graph only passes along.
using Value = std::variant<std::monostate, aten::Expr, Number>;

/// The values of one graph, by name. A nested graph has a frame of its own.
class GraphFrame {
public:
  explicit GraphFrame(const Graph &graph) : graph_(graph) {}

  const Graph &graph() const { return graph_; }

  /// Does nothing for a literal.
  void define(const Item &item, Value value);

  Value valueOf(const Item &item) const;
  aten::Expr tensorOf(const Item &item) const;
  Number numberOf(const Item &item) const;
  /// The value of a complex literal.
  static aten::Scalar complexOf(const Item &item);
  /// A tensor or a number in the IR, built in the current scope if need be, or null for None.
  aten::Expr operandOf(const Item &item) const;

private:
  const Graph &graph_;
  llvm::DenseMap<llvm::StringRef, Value> values_;
};

} // namespace atenc::importer
