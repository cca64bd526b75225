#pragma once

#include "lib/import/graph/GraphFrame.h"
#include "lib/import/graph/Survey.h"
#include "lib/import/regions/Autocast.h"
#include "lib/import/regions/Vmap.h"
#include "lib/import/sizes/Symbols.h"

namespace atenc::importer {

/// Such as `aten.add`.
std::string opOf(const Node &node);
/// Such as `model.py:12: aten.add`.
std::string contextOf(const Node &node);
mlir::Location locationOf(const Node &node, mlir::MLIRContext *context);

/// What atenc lacks to import a node, such as `aten.add.out with 'out'`. Empty if nothing.
std::string whatIsMissing(const Node &node);

/// Builds the nodes of graphs where `builder` inserts. An unsupported one is added to the survey,
/// and its results get stand-ins, so that the nodes after it can be checked too.
class NodeImporter {
public:
  NodeImporter(mlir::OpBuilder &builder, aten::FunctionState &state, Symbols &symbols,
               Survey &survey)
      : builder_(builder), state_(state), symbols_(symbols), survey_(survey) {}

  /// `frame` holds its graph's inputs, and gains the values of the nodes.
  void importNodes(GraphFrame &frame);

  /// Builds a nested graph, and gives its outputs.
  std::vector<Value> importBody(const Graph &body, llvm::ArrayRef<Value> inputs);
  /// The same for a function of single elements, which runs on all those of the `mapped` tensors.
  /// These have one rank, and broadcast. It also takes the `captured` values as they are.
  aten::Expr importMapped(const Graph &body, llvm::ArrayRef<aten::Expr> mapped,
                          llvm::ArrayRef<Value> captured);
  /// Zeros with the type that PyTorch `recorded`.
  aten::Expr zerosLike(Json recorded);

private:
  void importNodes(GraphFrame &frame, Vmap &vmap);
  bool skipsUnknownLayout(const Node &node, const Graph &graph,
                          llvm::DenseSet<llvm::StringRef> &unknown);
  void importAndDefine(const Node &node, GraphFrame &frame, Vmap &vmap);
  void defineStandIns(const Node &node, GraphFrame &frame);
  Value standInFor(const Item &output, Json recorded);
  std::vector<Value> inlineBody(const Node &node, const GraphFrame &frame);
  std::vector<Value> importNode(const Node &node, const GraphFrame &frame);
  std::vector<Value> importOp(const Node &node, const GraphFrame &frame);
  void defineOutputs(const Node &node, llvm::ArrayRef<Value> values, GraphFrame &frame);
  bool agreesWith(Json recorded, const aten::Expr &tensor);

  mlir::OpBuilder &builder_;
  aten::FunctionState &state_;
  Symbols &symbols_;
  Survey &survey_;
  Autocast autocast_;
};

/// A recorded tensor's type as messages show it, such as `f32[2, s0] on cpu`.
std::string describeRecorded(Json type, Symbols &symbols);

} // namespace atenc::importer
