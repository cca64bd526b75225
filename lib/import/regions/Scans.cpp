#include "lib/import/regions/Scans.h"

#include "dialects/aten/Builders.h"
#include "lib/import/Errors.h"
#include "passes/formulas/Repeat.h"

namespace atenc::importer {

using aten::Carried;
using aten::Expr;

static Carried tensorsOf(const Argument &argument, const GraphFrame &frame) {
  Carried tensors;
  for (const Item &item : argument.items)
    tensors.push_back(frame.tensorOf(item));
  return tensors;
}

/// scan(body, [initial], [sequences], [others]), whose body gives the next carried values and then
/// an element of each result. associative_scan(body, [sequences], [others]) starts from the first
/// elements, and its results are the carried values.
std::vector<Value> importScan(const Node &node, const GraphFrame &frame, NodeImporter &importer) {
  bool isAssociative = node.target.ends_with("associative_scan");
  if (node.inputs.size() != (isAssociative ? 3 : 4) || node.bodies.size() != 1 ||
      node.inputs.end()[-2].items.empty())
    damaged("expects a graph and its sequences in ", node.target.str());
  Carried sequences = tensorsOf(node.inputs.end()[-2], frame), carried, results;
  SymInt length = sequences.front().size(0);
  if (isAssociative) {
    if (length == 0)
      return {sequences.begin(), sequences.end()};
    for (const Expr &sequence : sequences)
      carried.push_back(aten::select(sequence, 0, 0));
    results = sequences;
  } else {
    carried = tensorsOf(node.inputs[1], frame);
    for (const Item &output :
         llvm::drop_begin(node.outputs, std::min(carried.size(), node.outputs.size())))
      results.push_back(importer.zerosLike(frame.graph().recorded(output)));
  }

  std::size_t count = carried.size();
  std::int64_t first = isAssociative ? 1 : 0;
  llvm::append_range(carried, results);
  Carried last = aten::repeatFor(length - first, carried, [&](Carried at, const SymInt &turn) {
    std::vector<Value> inputs(at.begin(), at.begin() + static_cast<std::ptrdiff_t>(count));
    for (const Expr &sequence : sequences)
      inputs.emplace_back(aten::select(sequence, 0, turn + first));
    for (const Item &item : node.inputs.back().items)
      inputs.push_back(frame.valueOf(item));
    std::vector<Value> outputs = importer.importBody(node.bodies[0], inputs);
    if (outputs.size() != (isAssociative ? count : at.size()) ||
        !llvm::all_of(outputs,
                      [](const Value &output) { return std::holds_alternative<Expr>(output); }))
      damaged("expects the body of ", node.target.str(), " to give a tensor for each result");
    for (auto [position, value] : llvm::enumerate(at)) {
      Expr next = std::get<Expr>(outputs[position % outputs.size()]);
      value = position < count ? next : aten::selectScatter(value, next, 0, turn + first);
    }
    return at;
  });
  return {last.begin() + (isAssociative ? static_cast<std::ptrdiff_t>(count) : 0), last.end()};
}

} // namespace atenc::importer
