#pragma once

#include "runtime/exec/SizeTable.h"
#include "runtime/program/Program.h"

namespace atenc::runtime {

/// Such as `from 2 to 8`, or `at least 2`.
std::string describe(Range range);

/// Checks a run's inputs against a program's, and finds the values of their symbols.
class Signature {
public:
  /// Works out where each symbol can be read, and declares it in `table`. `program` must outlive
  /// the signature. Throws `Error`, as do the methods.
  Signature(const Program &program, SizeTable &table);

  /// Binds every symbol, or refuses the inputs.
  void bind(std::span<const Tensor> given, SizeValues &values) const;

  /// After `bind`: a copy laid out as the kernels expect, unless they can use the tensor as it is.
  std::optional<Tensor> stage(std::size_t input, const Tensor &given, SizeValues &values) const;
  /// The strides for such a copy, if the kernels need the elements to start at a multiple of
  /// `alignment` bytes.
  std::optional<std::vector<std::int64_t>> stagingStrides(std::size_t input, const Tensor &given,
                                                          std::int64_t alignment,
                                                          SizeValues &values) const;

private:
  /// A number that an input shows, and the expression that it must equal.
  struct Fact {
    enum class Kind : std::uint8_t { Size, Value, Stride };
    Kind kind;
    std::size_t input, dim;
    SymInt expression;
    Size expected;
  };

  /// A fact of the form `scale * symbol + rest`, where the other two are known before it.
  struct Definition {
    Fact fact;
    SymInt symbol;
    std::size_t position;
    Range range;
    Size scale, rest;
    /// For a stride: the dimensions whose strides are known before it.
    std::vector<std::size_t> knownDims;
  };

  struct Layout {
    std::vector<Size> strides;
    /// Of the symbols that no size or value shows.
    std::vector<Definition> definitions;
  };

  std::vector<Definition> solve(const std::vector<Fact> &facts, SizeTable &table) const;
  Definition define(const Fact &fact, const SymInt &symbol, const SymInt &scale,
                    SizeTable &table) const;

  void checkTypes(std::span<const Tensor> given) const;
  void bindSize(const Definition &definition, std::span<const Tensor> given,
                SizeValues &values) const;
  static void bindStrides(const Layout &layout, const Tensor &given, SizeValues &values);
  void checkAliasing(std::size_t mutated, std::span<const Tensor> given) const;

  std::string allowedFor(const Definition &definition, std::int64_t scale, std::int64_t rest) const;
  static std::int64_t read(const Fact &fact, std::span<const Tensor> given);
  [[noreturn]] void refuse(const Fact &fact, const std::string &expected,
                           std::span<const Tensor> given) const;

  const std::vector<Input> &inputs_;
  const std::vector<std::string> &widenedSymbols_;
  /// Of sizes and values.
  std::vector<Fact> facts_;
  std::vector<Definition> definitions_;
  std::vector<Layout> layouts_;
};

} // namespace atenc::runtime
