#pragma once

#include "runtime/exec/SizeTable.h"
#include "runtime/program/Program.h"

namespace atenc::runtime {

/// Such as `from 2 to 8`, or `at least 2`.
std::string describe(Range range);

/// Checks a run's inputs against a program's, and finds the values of their symbols.
class Signature {
public:
  /// Works out from which input each symbol can be read, and declares the symbol in `table`.
  /// `entry` must outlive the signature. Throws `Error`, as do the methods.
  Signature(const EntryPoint &entry, SizeTable &table);

  /// Binds every symbol, or refuses the inputs.
  void bind(std::span<const Tensor> given, SizeValues &values) const;

  /// After `bind`: a copy of `given` in the layout that the kernels expect, or empty if they can
  /// use it directly.
  std::optional<Tensor> stage(std::size_t input, const Tensor &given, SizeValues &values) const;
  /// The strides of such a copy, or empty if `given` already has the expected strides and starts at
  /// a multiple of `alignment` bytes.
  std::optional<std::vector<std::int64_t>> stagingStrides(std::size_t input, const Tensor &given,
                                                          std::int64_t alignment,
                                                          SizeValues &values) const;

private:
  /// A size, int value or stride of an input, and the expression that it must equal.
  struct Fact {
    enum class Kind : std::uint8_t { Size, Value, Stride };
    Kind kind;
    std::size_t input, dim;
    SymInt expression;
    Size expected;
  };

  /// Solves for `symbol` in a fact of the form `scale * symbol + rest`, where `scale` and `rest`
  /// use only symbols that are bound earlier.
  struct Definition {
    Fact fact;
    SymInt symbol;
    std::size_t position;
    Range range;
    Size scale, rest;
    /// For a stride: the dimensions whose strides are known before this symbol is bound.
    std::vector<std::size_t> knownDims;
  };

  struct Layout {
    std::vector<Size> strides;
    /// For the symbols that appear only in strides.
    std::vector<Definition> definitions;
  };

  std::vector<Definition> solve(const std::vector<Fact> &facts, SizeTable &table) const;
  Definition define(const Fact &fact, const SymInt &symbol, const SymInt &scale,
                    SizeTable &table) const;

  void checkTypes(std::span<const Tensor> given) const;
  void bindSize(const Definition &definition, std::span<const Tensor> given,
                SizeValues &values) const;
  static void bindStrides(const Layout &layout, const Tensor &given, SizeValues &values);
  void checkAliasing(std::span<const Tensor> given) const;

  std::string allowedFor(const Definition &definition, std::int64_t scale, std::int64_t rest) const;
  static std::int64_t read(const Fact &fact, std::span<const Tensor> given);
  [[noreturn]] void refuse(const Fact &fact, const std::string &expected,
                           std::span<const Tensor> given) const;

  const std::vector<Input> &inputs_;
  const std::vector<std::string> &widenedSymbols_;
  /// The facts about sizes and int values. Strides are in `layouts_`.
  std::vector<Fact> facts_;
  std::vector<Definition> definitions_;
  std::vector<Layout> layouts_;
};

} // namespace atenc::runtime
