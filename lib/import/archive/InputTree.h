#pragma once

#include "lib/import/archive/ExportedProgram.h"

#include "llvm/ADT/ArrayRef.h"

namespace atenc::importer {

/// How the user's inputs nest in `(args, kwargs)`: PyTorch's `in_spec`.
struct InputTree {
  /// The tree of a program that records none has no children.
  static InputTree of(const ExportedProgram &program);

  /// For a leaf: its position among the user's inputs.
  std::optional<std::size_t> leaf;
  std::vector<InputTree> children;
  /// The children's keys or field names, if they have any.
  std::vector<std::string> keys;

  /// The child with this key or, unless this is a dict, at this position. Null if there is none.
  const InputTree *child(std::string_view key) const;

  /// The leaf at a path such as `x, 0`, which starts at a parameter of `forward`.
  std::optional<std::size_t> leafAt(llvm::ArrayRef<std::string> path) const;

private:
  static InputTree parse(Json spec, Json namedTupleFields, std::size_t &leaves, int depth);

  bool isDict_ = false;
};

} // namespace atenc::importer
