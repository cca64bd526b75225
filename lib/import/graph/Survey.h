#pragma once

#include "lib/import/archive/ExportedProgram.h"

#include "llvm/ADT/DenseSet.h"

#include <map>

namespace atenc::importer {

/// Counts occurrences by name.
class Tally {
public:
  void add(std::string_view name, std::string_view source = {});
  bool empty() const { return entries_.empty(); }

  /// A line for each, such as `  aten.add.Tensor (2 uses, first at model.py:12)`.
  std::string withSources() const;
  /// A line for each, with its count first.
  std::string asTable() const;

private:
  struct Entry {
    std::size_t count = 0;
    std::string firstSource;
  };
  std::map<std::string, Entry, std::less<>> entries_;
};

/// What a program uses, found without building IR, so that all unsupported features
/// are reported at once.
struct Survey {
  explicit Survey(const ExportedProgram &program);

  Tally ops;
  /// The ops, dtypes, layouts, inputs and outputs that atenc lacks.
  Tally missing;
  /// The nodes that `missing` counts.
  llvm::DenseSet<const Node *> missingNodes;
  /// For each of the graph's inputs: whether it is the user's, or anything reads or writes it.
  std::vector<bool> isNeeded;

private:
  void visit(const Graph &graph);
  /// Whether atenc has the type.
  bool checkType(const Graph &graph, const Item &item, const SourceLine &source);
};

} // namespace atenc::importer
