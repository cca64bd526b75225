#include "lib/import/graph/Refusals.h"

#include "dialects/aten/Diagnostics.h"
#include "passes/formulas/Expand.h"

using namespace mlir;

namespace atenc::importer {
namespace {

/// An in-place op has no formula, so this builds the op that computes its value.
Operation *functionalFormOf(Operation *op, aten::FunctionState &state) {
  const aten::OpSchema &schema = *aten::schemaOf(op);
  if (!schema.isInPlace())
    return op;
  OpBuilder builder(op);
  SmallVector<aten::Expr> operands(op->getOperands().begin(), op->getOperands().end());
  SmallVector<std::pair<StringRef, Attribute>> attributes;
  for (NamedAttribute attribute : op->getAttrs())
    attributes.emplace_back(attribute.getName(), attribute.getValue());
  return aten::Scope(builder, op->getLoc(), state)
      .build(*aten::findSchema(schema.functionalForm), operands, attributes);
}

} // namespace

void tallyRefusals(func::FuncOp function, Tally &missing) {
  OwningOpRef<func::FuncOp> scratch = function.clone();
  aten::FunctionState state(*scratch);
  std::vector<Operation *> ops;
  scratch->walk([&](Operation *op) {
    if (aten::schemaOf(op) && op->getNumRegions() == 0)
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    aten::Origin origin = aten::originOf(op);
    Status status = guarded([&] {
      Block::iterator whole = functionalFormOf(op, state)->getIterator();
      aten::expandFully(whole, std::next(whole), state);
    });
    if (status.code() == StatusCode::Unsupported)
      missing.add(origin.op + ": " + featureOf(status), origin.source);
  }
}

std::string featureOf(const Status &status) {
  auto [before, after] = StringRef(status.message()).split("unsupported: ");
  return (before + after).str();
}

void expectNothingMissing(const Tally &missing) {
  if (!missing.empty())
    aten::unsupported("the model needs what atenc lacks:\n", missing.withSources());
}

} // namespace atenc::importer
