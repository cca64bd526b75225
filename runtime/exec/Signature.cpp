#include "runtime/exec/Signature.h"

#include "runtime/base/Error.h"
#include "runtime/base/Overlap.h"
#include "runtime/base/Recycling.h"
#include "runtime/base/StridedCopy.h"

#include <algorithm>
#include <cstring>

namespace atenc::runtime {
namespace {

/// Wide enough that solving for a symbol cannot overflow.
using Wide = __int128_t;

std::int64_t clampTo(Range range, Wide value) {
  return static_cast<std::int64_t>(std::clamp<Wide>(value, range.min, range.max));
}

bool hasStrides(const Tensor &tensor, const std::vector<Size> &strides, SizeValues &values) {
  for (std::size_t dim = 0; dim < strides.size(); ++dim)
    if (tensor.shape()[dim] != 1 && tensor.strides()[dim] != values[strides[dim]])
      return tensor.numel() == 0;
  return true;
}

void requireSolved(const Input &input, const SymInt &expression, const SizeTable &table) {
  if (std::vector<SymInt> unknowns = table.unknownsOf(expression); !unknowns.empty())
    fail(StatusCode::Unsupported, "unsupported size ", expression, " in input '", input.name,
         "': no input shows the value of ", unknowns[0]);
}

} // namespace

std::string describe(Range range) {
  if (range.max == Range::infinity)
    return concat("at least ", range.min);
  if (range.min == Range::minusInfinity)
    return concat("at most ", range.max);
  return concat("from ", range.min, " to ", range.max);
}

Signature::Signature(const EntryPoint &entry, SizeTable &table)
    : inputs_(entry.inputs), widenedSymbols_(entry.widenedSymbols), layouts_(inputs_.size()) {
  const std::vector<Input> &inputs = entry.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input &input = inputs[i];
    if (input.strides.size() != input.shape.size() ||
        (input.value &&
         ((input.dtype != DType::I64 && input.dtype != DType::Bool) || !input.shape.empty())))
      fail(StatusCode::InvalidModel, "invalid plan: input '", input.name, "' is malformed");
    for (std::size_t dim = 0; dim < input.shape.size(); ++dim)
      facts_.push_back({Fact::Kind::Size, i, dim, input.shape[dim]});
    if (input.value)
      facts_.push_back({Fact::Kind::Value, i, 0, *input.value});
  }
  definitions_ = solve(facts_, table);

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::vector<Fact> strides;
    for (std::size_t dim = inputs[i].strides.size(); dim-- > 0;)
      strides.push_back({Fact::Kind::Stride, i, dim, inputs[i].strides[dim]});
    layouts_[i].definitions = solve(strides, table);
    for (const Fact &stride : strides)
      requireSolved(inputs[i], stride.expression, table);
    layouts_[i].strides = table.add(inputs[i].strides);
  }
  for (Fact &fact : facts_) {
    requireSolved(inputs[fact.input], fact.expression, table);
    fact.expected = table.add(fact.expression);
  }
}

std::vector<Signature::Definition> Signature::solve(const std::vector<Fact> &facts,
                                                    SizeTable &table) const {
  std::vector<Definition> definitions;
  auto defineBy = [&](const Fact &fact, bool anyScale) {
    std::vector<SymInt> unknowns = table.unknownsOf(fact.expression);
    if (unknowns.size() != 1)
      return false;
    std::optional<SymInt> scale = fact.expression.strideOf(unknowns[0].atom()->name);
    if (!scale || !(anyScale || scale->isConstant()))
      return false;
    definitions.push_back(define(fact, unknowns[0], *scale, table));
    return true;
  };
  // Solve from a product such as `s0 * s1` only as a last resort: it hides s1 when s0 is 0.
  for (bool progress = true; progress;) {
    progress = false;
    for (const Fact &fact : facts)
      progress |= defineBy(fact, /*anyScale=*/false);
    progress = progress || std::ranges::any_of(facts, [&](const Fact &fact) {
                 return defineBy(fact, /*anyScale=*/true);
               });
  }
  return definitions;
}

Signature::Definition Signature::define(const Fact &fact, const SymInt &symbol, const SymInt &scale,
                                        SizeTable &table) const {
  Definition definition{.fact = fact,
                        .symbol = symbol,
                        .range = symbol.range(),
                        .scale = table.add(scale),
                        .rest = table.add(fact.expression - scale * symbol)};
  const Shape &strides = inputs_[fact.input].strides;
  for (std::size_t dim = 0; fact.kind == Fact::Kind::Stride && dim < strides.size(); ++dim)
    if (table.unknownsOf(strides[dim]).empty())
      definition.knownDims.push_back(dim);
  definition.position = table.declare(symbol.atom()->name);
  return definition;
}

void Signature::bind(std::span<const Tensor> given, SizeValues &values) const {
  checkTypes(given);
  for (const Definition &definition : definitions_)
    bindSize(definition, given, values);
  for (std::size_t i = 0; i < given.size(); ++i)
    if (!layouts_[i].definitions.empty())
      bindStrides(layouts_[i], given[i], values);
  for (const Fact &fact : facts_)
    if (read(fact, given) != values[fact.expected])
      refuse(fact, concat(values[fact.expected]), given);
  if (std::ranges::any_of(inputs_, &Input::mutated))
    checkAliasing(given);
}

void Signature::checkTypes(std::span<const Tensor> given) const {
  if (given.size() != inputs_.size())
    fail(StatusCode::InvalidArgument, "expects ", inputs_.size(),
         inputs_.size() == 1 ? " input" : " inputs", ", but got ", given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Input &input = inputs_[i];
    if (given[i].dtype() != input.dtype)
      fail(StatusCode::InvalidArgument, "expects input '", input.name, "' to be ",
           nameOf(input.dtype), ", but it is ", nameOf(given[i].dtype()));
    if (given[i].shape().size() != input.shape.size())
      fail(StatusCode::InvalidArgument, "expects input '", input.name, "' to be ",
           input.shape.size(), "-d with shape ", input.shape, ", but its shape is ",
           listOf(given[i].shape()));
    if (input.value && given[i].memory() != Memory::Host)
      fail(StatusCode::InvalidArgument, "expects input '", input.name,
           "', which is a number, to be on the host, but it is on a CUDA device");
  }
}

void Signature::bindSize(const Definition &definition, std::span<const Tensor> given,
                         SizeValues &values) const {
  std::int64_t scale = values[definition.scale], rest = values[definition.rest];
  Wide value = Wide(read(definition.fact, given)) - rest;
  if (scale == 0) {
    value = clampTo(definition.range, 0);
  } else if (scale != 1) {
    if (value % scale != 0)
      refuse(definition.fact, concat("of the form ", definition.fact.expression), given);
    value /= scale;
  }
  if (value != clampTo(definition.range, value))
    refuse(definition.fact, allowedFor(definition, scale, rest), given);
  values.bind(definition.position, static_cast<std::int64_t>(value));
}

void Signature::bindStrides(const Layout &layout, const Tensor &given, SizeValues &values) {
  auto bindToAtLeast = [&](const Definition &definition, Wide stride) {
    std::int64_t scale = values[definition.scale];
    Wide value = scale > 0 ? (stride - values[definition.rest] + scale - 1) / scale : 0;
    values.bind(definition.position, clampTo(definition.range, value));
  };
  for (const Definition &definition : layout.definitions)
    bindToAtLeast(definition, given.strides()[definition.fact.dim]);
  if (hasStrides(given, layout.strides, values))
    return;
  // The tensor will be copied, so choose strides that leave room for it.
  for (const Definition &definition : layout.definitions) {
    Wide span = 1;
    for (std::size_t dim : definition.knownDims)
      span += Wide(given.shape()[dim] - 1) * values[layout.strides[dim]];
    bindToAtLeast(definition, span);
  }
}

void Signature::checkAliasing(std::span<const Tensor> given) const {
  struct Extent {
    std::uintptr_t begin, end;
    std::size_t input;
  };
  std::vector<Extent> extents;
  extents.reserve(given.size());
  for (const Tensor &tensor : given) {
    std::size_t input = extents.size();
    if (inputs_[input].mutated && mayOverlapItself(tensor.shape(), tensor.strides()))
      fail(StatusCode::Unsupported, "unsupported aliasing: input '", inputs_[input].name,
           "' is written to, but its strides ", listOf(tensor.strides()), " may repeat an element");
    auto begin = reinterpret_cast<std::uintptr_t>(tensor.data());
    extents.push_back({begin, begin + memoryOf(tensor).size(), input});
  }
  // In order of address, each input meets only the next ones that start before it ends.
  std::ranges::sort(extents, {}, &Extent::begin);
  for (auto first = extents.begin(); first != extents.end(); ++first) {
    for (auto next = first + 1; next != extents.end() && next->begin < first->end; ++next) {
      auto [written, other] =
          std::pair<std::size_t, std::size_t>(std::minmax(first->input, next->input));
      if (!inputs_[written].mutated)
        std::swap(written, other);
      if (inputs_[written].mutated && mayShareElements(given[written], given[other]))
        fail(StatusCode::Unsupported, "unsupported aliasing: input '", inputs_[written].name,
             "' is written to, and shares memory with input '", inputs_[other].name, "'");
    }
  }
}

std::optional<std::vector<std::int64_t>> Signature::stagingStrides(std::size_t input,
                                                                   const Tensor &given,
                                                                   std::int64_t alignment,
                                                                   SizeValues &values) const {
  bool fits = hasStrides(given, layouts_[input].strides, values);
  if (fits && (reinterpret_cast<std::uintptr_t>(given.data()) & (alignment - 1)) == 0)
    return std::nullopt;
  std::vector<std::int64_t> strides = values[layouts_[input].strides];
  if (!fits && (inputs_[input].needsExactStrides || mayOverlapItself(given.shape(), strides)))
    fail(StatusCode::Unsupported, "unsupported strides: the program depends on input '",
         inputs_[input].name, "' having strides ", listOf(strides), ", but it has ",
         listOf(given.strides()));
  return strides;
}

std::optional<Tensor> Signature::stage(std::size_t input, const Tensor &given,
                                       SizeValues &values) const {
  auto strides = stagingStrides(input, given, bytesOf(given.dtype()), values);
  if (!strides)
    return std::nullopt;
  std::shared_ptr<void> memory =
      allocateRecycled(spanBytes(given.dtype(), given.shape(), *strides));
  Tensor copy = orThrow(Tensor::view(memory.get(), given.dtype(), given.shape(), *strides, memory));
  copyStrided(given, copy);
  return copy;
}

std::string Signature::allowedFor(const Definition &definition, std::int64_t scale,
                                  std::int64_t rest) const {
  const std::string &name = definition.symbol.atom()->name;
  if (std::ranges::find(widenedSymbols_, name) == widenedSymbols_.end())
    return describe((scale * definition.symbol + rest).range());
  SymInt exported = SymInt::symbol(name, {2, definition.range.max});
  return concat(describe((scale * exported + rest).range()), " as exported, or ", scale + rest);
}

std::int64_t Signature::read(const Fact &fact, std::span<const Tensor> given) {
  if (fact.kind == Fact::Kind::Size)
    return given[fact.input].shape()[fact.dim];
  if (given[fact.input].dtype() == DType::Bool)
    return *given[fact.input].data<std::uint8_t>() != 0;
  std::int64_t value = 0;
  std::memcpy(&value, given[fact.input].data(), sizeof value);
  return value;
}

void Signature::refuse(const Fact &fact, const std::string &expected,
                       std::span<const Tensor> given) const {
  auto subject = [&](const Fact &of) {
    std::string input = concat("input '", inputs_[of.input].name, "'");
    return of.kind == Fact::Kind::Size ? concat("dimension ", of.dim, " of ", input) : input;
  };
  std::string reasons;
  for (const Definition &definition : definitions_) {
    const Fact &source = definition.fact;
    if (source.input == fact.input && source.dim == fact.dim)
      break;
    if (fact.expression.dependsOn(definition.symbol.atom()->name))
      reasons += concat(reasons.empty() ? ", since " : " and ", subject(source), " is ",
                        read(source, given));
  }
  fail(StatusCode::InvalidArgument, "expects ", subject(fact), " to be ", expected, reasons,
       ", but it is ", read(fact, given));
}

} // namespace atenc::runtime
