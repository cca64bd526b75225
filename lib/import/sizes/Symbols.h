#pragma once

#include "lib/import/archive/ExportedProgram.h"
#include "lib/import/sizes/Number.h"

namespace atenc::importer {

/// What PyTorch's symbols stand for, and so the meaning of the sizes that it recorded.
class Symbols {
public:
  /// Defines the symbols in the user's inputs, with their ranges.
  explicit Symbols(const ExportedProgram &program);

  /// A recorded size, stride, int or bool. Throws `Unsupported` if it has a symbol that no input
  /// gives, or a function that symbolic integers lack.
  SymInt valueOf(Json recorded);
  Shape shapeOf(Json recorded);
  /// As `valueOf`, but empty where that throws.
  std::optional<SymInt> tryValueOf(Json recorded);

  /// If `recorded` is a new symbol, which stands for a data-dependent size, binds it to `value`.
  void equate(Json recorded, const SymInt &value);

  /// The symbols that were exported with a lower bound of 2, which is widened to 1.
  const std::vector<std::string> &widened() const { return widened_; }

  /// The ranges of sizes such as `2*s0 + 1`, which those of the symbols do not imply.
  std::vector<aten::Requirement> derivedRanges(const ExportedProgram &program);

private:
  void define(const Expression &expression, bool isSize);
  void defineIfOpaque(Json recorded, Range range);
  SymInt valueOf(const Expression &expression) const;
  /// Such as `dimension 0 of input 'x'`, if that is `size`.
  std::optional<std::string> findDimension(const ExportedProgram &program, const SymInt &size);

  Json ranges_;
  std::vector<std::string> widened_;
  llvm::StringMap<SymInt> byName_;
  /// Expressions in the inputs that no symbolic integer can represent, such as `int(0.7 * s0)` in
  /// the sizes that a backward graph takes. Each gets a symbol of its own.
  std::vector<std::pair<Expression, SymInt>> opaque_;
  /// A cache, since a graph repeats a few expressions thousands of times.
  llvm::StringMap<SymInt> byText_;
};

/// The value that a recorded int had at export. Null if it depends on data.
Json hintOf(Json recorded);

struct ExampleLayout {
  std::vector<std::int64_t> shape, strides;
};

/// A recorded tensor's shape and strides at export. If any of them depends on data, every symbol
/// gets an example value.
ExampleLayout exampleLayoutOf(Json type);

/// The dimensions of a recorded tensor from the outermost in memory, unless that is row-major.
std::optional<aten::Dims> dimOrderOf(Json type);

/// The values of recorded ints at export. Nullopt if none is symbolic, or if one depends on data.
std::optional<aten::Dims> hintsOf(const std::vector<Json> &recorded);

/// Where a recorded tensor started in its storage at export.
std::int64_t storageOffsetOf(Json type);

/// Whether the strides are those of a row-major tensor, where they matter.
bool isRowMajor(const Shape &shape, const Shape &strides);

} // namespace atenc::importer
