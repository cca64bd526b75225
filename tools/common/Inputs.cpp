#include "tools/common/Inputs.h"

#include "runtime/base/InputFile.h"
#include "runtime/base/Memory.h"
#include "runtime/collectives/Parts.h"
#include "runtime/exec/StorageOffsets.h"
#include "tools/common/Elements.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace atenc::tools {
namespace {

/// The model's own inputs, without the extra size arguments of a sharded program.
std::span<const runtime::Input> ownInputsOf(const runtime::EntryPoint &entry) {
  std::span<const runtime::Input> inputs = entry.inputs;
  return entry.mesh.ranks ? inputs.first(entry.mesh.inputs.size()) : inputs;
}

bool isFixed(const runtime::Input &input) { return input.value && input.value->isConstant(); }

Tensor numberFor(const runtime::Input &input, std::int64_t value) {
  return convert(runtime::scalarTensor(DType::I64, value), input.dtype);
}

void expectFixedValue(const runtime::FixedFloat &fixed, const Tensor &given) {
  DType dtype = isFloat(given.dtype()) ? given.dtype() : DType::F64;
  Elements wanted(orThrow(Tensor::empty(dtype, {}))), got(given);
  wanted.setReal(0, std::strtod(fixed.value.c_str(), nullptr));
  if (got.size() != 1 ||
      (got.real(0) != wanted.real(0) && !(std::isnan(got.real(0)) && std::isnan(wanted.real(0)))))
    fail(StatusCode::InvalidArgument, "expects input '", fixed.name, "' to be ", fixed.value,
         ", which was fixed at export, but it is ",
         got.size() == 1 ? got.text(0, /*isExact=*/true) : typeOf(given));
}

/// Gives values to the symbols in the sizes and strides of a program's inputs.
class ExportedSizes {
public:
  explicit ExportedSizes(const runtime::EntryPoint &entry) {
    for (std::size_t i = 0; i < ownInputsOf(entry).size(); ++i) {
      const runtime::Input &input = entry.inputs[i];
      Shape sizes = input.value ? Shape{*input.value} : runtime::wholeShapeOf(entry, i);
      for (std::size_t dim = 0; dim < std::min(sizes.size(), input.sizeHints.size()); ++dim)
        solve(sizes[dim], input.sizeHints[dim]);
    }
  }

  std::int64_t valueOf(const SymInt &size) const {
    // The default for a symbol with no size hint, as in hand-written IR.
    constexpr std::int64_t usual = 16;
    return size.evaluate([&](const Atom &symbol) {
      auto found = values_.find(symbol.name);
      return found != values_.end() ? found->second
                                    : std::clamp(usual, symbol.range.min, symbol.range.max);
    });
  }

  std::vector<std::int64_t> valuesOf(const Shape &sizes) const {
    std::vector<std::int64_t> values;
    for (const SymInt &size : sizes)
      values.push_back(valueOf(size));
    return values;
  }

  bool knows(const Shape &sizes) const {
    return std::ranges::all_of(sizes, [&](const SymInt &size) {
      return std::ranges::all_of(size.symbols(), [&](const SymInt &symbol) {
        return values_.contains(symbol.atom()->name);
      });
    });
  }

private:
  /// Export allows only sizes of the form `a * symbol + b`.
  void solve(const SymInt &size, std::int64_t hint) {
    if (size.terms().size() != 1)
      return;
    const Term &term = size.terms()[0];
    if (term.factors.size() == 1 && term.factors[0]->kind == Atom::Kind::Symbol)
      values_.emplace(term.factors[0]->name, (hint - size.offset()) / term.coefficient);
  }

  std::map<std::string, std::int64_t> values_;
};

void fill(const Tensor &memory, Filling filling) {
  Elements elements(memory);
  std::minstd_rand random;
  std::uniform_real_distribution<float> fraction;
  for (std::int64_t i = 0; i < elements.size(); ++i)
    if (isFloat(realDType(memory.dtype())))
      elements.setReal(i, fraction(random));
    else
      elements.setInteger(i, memory.dtype() == DType::Bool ? filling.truth : filling.integer);
}

} // namespace

bool needsInputs(const runtime::EntryPoint &entry) {
  return !std::ranges::all_of(ownInputsOf(entry), isFixed);
}

std::vector<Tensor> inputsFrom(const GivenTensors &given, const runtime::EntryPoint &entry) {
  runtime::expectNoStorageOffsets(entry);
  std::span<const runtime::Input> inputs = ownInputsOf(entry);
  std::vector<GivenTensors::Wanted> wanted;
  for (const runtime::Input &input : inputs)
    wanted.push_back({input.name, isFixed(input)});
  for (const runtime::FixedFloat &fixed : entry.fixedFloats)
    wanted.push_back({fixed.name, /*isOptional=*/true, /*hasPosition=*/false});
  std::vector<std::optional<Tensor>> found = given.match(wanted, "input");

  std::vector<Tensor> tensors;
  for (const runtime::Input &input : inputs) {
    const std::optional<Tensor> &tensor = found[tensors.size()];
    if (!tensor && !isFixed(input))
      fail(StatusCode::InvalidArgument, "input '", input.name, "' (", nameOf(input.dtype),
           input.shape, ") is missing");
    tensors.push_back(runtime::withContext(concat("input '", input.name, "'"), [&] {
      return tensor ? convert(*tensor, input.dtype) : numberFor(input, input.value->offset());
    }));
  }
  for (std::size_t i = 0; i < entry.fixedFloats.size(); ++i)
    if (const std::optional<Tensor> &tensor = found[inputs.size() + i])
      expectFixedValue(entry.fixedFloats[i], *tensor);
  return tensors;
}

std::vector<Tensor> makeUpInputs(const runtime::EntryPoint &entry, std::optional<Filling> filling) {
  ExportedSizes sizes(entry);
  std::vector<Tensor> tensors;
  for (const runtime::Input &input : ownInputsOf(entry)) {
    if (input.value) {
      tensors.push_back(numberFor(input, sizes.valueOf(*input.value)));
      continue;
    }
    std::vector<std::int64_t> shape = sizes.valuesOf(runtime::wholeShapeOf(entry, tensors.size()));
    // Use the strides that the kernels expect, or each run would begin with a copy.
    bool hasStrides = !entry.mesh.ranks && sizes.knows(input.strides);
    std::vector<std::int64_t> strides =
        sizes.valuesOf(hasStrides ? input.strides : rowMajorStrides({shape.begin(), shape.end()}));
    Tensor memory = orThrow(Tensor::empty(
        input.dtype, {runtime::spanBytes(input.dtype, shape, strides) / bytesOf(input.dtype)}));
    if (filling)
      fill(memory, *filling);
    tensors.push_back(
        orThrow(Tensor::view(memory.data(), input.dtype, shape, strides, memory.owner())));
  }
  return tensors;
}

} // namespace atenc::tools
