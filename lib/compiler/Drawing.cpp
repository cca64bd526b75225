#include "lib/compiler/Drawing.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/dist/Dist.h"
#include "dialects/kernel/Kernel.h"
#include "runtime/base/Text.h"
#include "runtime/program/Profile.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace atenc::compiler {
namespace {

using Lines = std::vector<std::string>;

constexpr StringLiteral boundaryStyle = "shape=ellipse fillcolor=white";
constexpr StringLiteral weightStyle = "shape=plaintext style=\"\" fontcolor=gray40";
constexpr StringLiteral hostStyle = "fillcolor=lightblue";
constexpr StringLiteral deviceStyle = "fillcolor=palegreen";
constexpr StringLiteral movementStyle = "shape=hexagon fillcolor=orange";

/// An escaped DOT label. Graphviz would otherwise interpret `&lt;` and `\N` in a name.
std::string labelOf(const Lines &lines) {
  std::string text;
  for (const std::string &line : lines) {
    text += text.empty() ? "" : "\\n";
    for (char character : printable(line)) {
      text += character == '"' || character == '\\' ? "\\" : "";
      text += character == '&' ? "&amp;" : std::string(1, character);
    }
  }
  return concat("label=\"", text, "\"");
}

/// The user's source ops that were fused into `op`, without duplicates.
Lines originsOf(Operation *op) {
  Lines lines;
  op->walk([&](Operation *part) {
    auto [name, source] = aten::originOf(part->getLoc());
    if (std::string line = runtime::labelOf({name, source});
        !name.empty() && !llvm::is_contained(lines, line))
      lines.push_back(line);
  });
  return lines.empty() ? Lines{op->getName().getStringRef().str()} : lines;
}

class Drawing {
public:
  std::string draw(func::FuncOp function) && {
    text_ << "digraph program {\n"
          << "node [shape=box style=filled fontname=Helvetica fontsize=11]\n"
          << "edge [fontname=Helvetica fontsize=9]\n";
    for (BlockArgument input : function.getArguments()) {
      unsigned position = input.getArgNumber();
      auto name = function.getArgAttrOfType<StringAttr>(position, aten::attr::name);
      makers_[input] = addNode({name ? name.str() : concat("arg", position)}, boundaryStyle);
    }
    for (Operation &op : function.front().without_terminator())
      add(&op);
    for (auto [position, output] : llvm::enumerate(function.front().back().getOperands()))
      addEdges(output, addNode({concat("output_", position)}, boundaryStyle));
    // Edges come last, since an edge inside a cluster would pull both of its nodes into it.
    text_ << edges_.str() << "}\n";
    return text_.str();
  }

private:
  void add(Operation *op) {
    if (auto weight = dyn_cast<aten::WeightOp>(op))
      return add(op, {weight.getKey()}, weightStyle);
    if (auto transfer = dyn_cast<kernel::TransferOp>(op))
      return add(op, {concat("transfer to ", transfer.getTo().str())}, movementStyle);
    if (isa<dist::DistDialect>(op->getDialect()))
      return add(op, {op->getName().stripDialect().str()}, movementStyle);
    if (auto group = dyn_cast<kernel::GroupOp>(op))
      return addGroup(group);
    if (auto undo = dyn_cast<kernel::OnFailureOp>(op))
      return addCluster(*undo.getBody(), "only after a failure");
    if (op->getNumRegions() && !isa<kernel::CallOp>(op))
      return addControlFlow(op);
    // The ops skipped here are checks on sizes, which move no data.
    if (op->getNumOperands() || isa<kernel::CallOp>(op)) {
      bool isOnDevice =
          op->getNumResults() && kernel::deviceOf(op->getResult(0)) != aten::hostDevice;
      add(op, originsOf(op), isOnDevice ? deviceStyle : hostStyle);
    }
  }

  void add(Operation *op, const Lines &lines, StringRef style) {
    size_t node = addNode(lines, style);
    addEdges(op->getOperands(), node);
    for (Value result : op->getResults())
      makers_[result] = node;
  }

  void addGroup(kernel::GroupOp group) {
    Block &body = *group.getBody();
    addCluster(body, concat("one launch on ", group.getDevice().str()));
    for (auto [result, given] : llvm::zip(group.getResults(), body.back().getOperands()))
      makers_[result] = makers_.lookup(given);
  }

  /// Draws the op as one node, with edges out for region arguments and back in for yielded values.
  void addControlFlow(Operation *op) {
    size_t node = nodes_;
    add(op, {op->getName().getStringRef().str()}, "shape=diamond fillcolor=white");
    for (Region &region : op->getRegions()) {
      for (Value argument : region.getArguments())
        makers_[argument] = node;
      bool isFirst = region.getRegionNumber() == 0, isLoop = op->getName().stripDialect() != "cond";
      addCluster(region.front(),
                 isLoop ? (isFirst ? "test" : "body") : (isFirst ? "then" : "else"));
      addEdges(region.front().back().getOperands(), node);
    }
  }

  void addCluster(Block &block, const std::string &title) {
    text_ << "subgraph cluster" << clusters_++ << " {\n" << labelOf({title}) << '\n';
    for (Operation &op : block.without_terminator())
      add(&op);
    text_ << "}\n";
  }

  size_t addNode(const Lines &lines, StringRef style) {
    text_ << 'n' << nodes_ << " [" << labelOf(lines) << ' ' << style.str() << "]\n";
    return nodes_++;
  }

  void addEdges(ValueRange values, size_t to) {
    for (Value value : llvm::SetVector<Value>(values.begin(), values.end()))
      if (auto from = makers_.find(value); from != makers_.end())
        edges_ << 'n' << from->second << " -> n" << to << " ["
               << labelOf({aten::describe(value.getType())}) << "]\n";
  }

  std::ostringstream text_, edges_;
  DenseMap<Value, size_t> makers_;
  size_t nodes_ = 0, clusters_ = 0;
};

} // namespace

std::string drawKernels(func::FuncOp function) { return Drawing().draw(function); }

} // namespace atenc::compiler
