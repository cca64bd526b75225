#include "lib/compiler/Sharding.h"

#include "dialects/aten/ops/Primitives.h"
#include "dialects/dist/Dist.h"
#include "runtime/base/Error.h"

#include "llvm/Support/GlobPattern.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::compiler {
namespace {

using Kind = Placement::Kind;

/// An input or a weight. Tied weights share one entry with several names.
struct Named {
  Value value;
  std::vector<std::string> names;
  Placement placement;
};

std::vector<Named> namedValuesOf(func::FuncOp function) {
  std::vector<Named> named;
  for (BlockArgument input : function.getArguments()) {
    Attribute name = function.getArgAttr(input.getArgNumber(), aten::attr::name);
    named.push_back(
        {input, {name ? aten::decode<std::string>(name) : concat("arg", input.getArgNumber())}});
  }
  for (auto weight : function.getOps<aten::WeightOp>()) {
    auto names = aten::Codec<std::vector<std::string>>::read(weight->getAttr(aten::attr::tied))
                     .value_or(std::vector<std::string>());
    names.insert(names.begin(), weight.getKey());
    named.push_back({weight, names});
  }
  return named;
}

llvm::GlobPattern globOf(const std::string &pattern) {
  constexpr size_t maxAlternatives = 1024;
  llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(pattern, maxAlternatives);
  if (!glob)
    fail(StatusCode::InvalidArgument, "cannot read the pattern '", pattern,
         "': ", llvm::toString(glob.takeError()));
  return *std::move(glob);
}

[[noreturn]] void refuseUnmatched(const std::string &pattern, const std::vector<Named> &named) {
  constexpr size_t mostShown = 4;
  std::vector<std::string> names;
  for (const Named &each : named)
    llvm::append_range(names, each.names);
  std::ranges::sort(names, {},
                    [&](StringRef name) { return std::pair(name.edit_distance(pattern), name); });
  size_t shown = std::min(names.size(), mostShown);
  fail(StatusCode::InvalidArgument, "no input or parameter matches '", pattern, "'; ",
       shown < names.size() ? "the closest names are " : "there are ",
       llvm::join(ArrayRef(names).take_front(shown), ", "));
}

/// Validates `placement` and wraps a negative dimension. Empty if the tensor lacks that dimension.
std::optional<Placement> fitted(Placement placement, const Named &named) {
  Expr tensor(named.value);
  if (placement.kind == Kind::Shard) {
    if (placement.dim < -tensor.rank() || placement.dim >= tensor.rank())
      return std::nullopt;
    return Placement::shard((placement.dim + tensor.rank()) % tensor.rank());
  }
  if (placement.kind == Kind::Replicate)
    return Placement();
  if (tensor.isNumber() || !isa<BlockArgument>(named.value))
    fail(StatusCode::InvalidArgument, "only a tensor that is an input can be partial, but '",
         named.names[0], "' is a ", tensor.isNumber() ? "number" : "parameter");
  if (placement.reduction == Placement::Reduction::Avg && !isFloat(tensor.dtype()))
    fail(StatusCode::InvalidArgument, "expects a partial average to be a float, but '",
         named.names[0], "' is ", tensor.dtype());
  return Placement::partial(placement.reduction);
}

/// Returns whether the rule's placement fits at least one matching tensor.
bool applyRule(const Sharding::Rule &rule, std::vector<Named> &named) {
  llvm::GlobPattern glob = globOf(rule.pattern);
  bool matches = false, fits = false;
  for (Named &each : named) {
    if (llvm::none_of(each.names, [&](StringRef name) { return glob.match(name); }))
      continue;
    std::optional<Placement> placement = fitted(rule.placement, each);
    each.placement = placement.value_or(Placement());
    matches = true;
    fits |= placement.has_value();
  }
  if (!matches && !named.empty())
    refuseUnmatched(rule.pattern, named);
  return fits;
}

runtime::Part partIn(DictionaryAttr attributes) {
  auto placed = attributes ? attributes.getAs<dist::PlacementAttr>(dist::attr::placement) : nullptr;
  if (!placed)
    return {};
  const dist::Distribution &distribution = placed.getDistributions().front();
  if (!distribution.isSharded())
    return {distribution.placement};
  return {distribution.placement,
          aten::decode<Shape>(attributes.get(dist::attr::whole))[distribution.dim()]};
}

} // namespace

std::vector<std::string> placeByName(func::FuncOp function, const Sharding &sharding) {
  std::vector<Named> named = namedValuesOf(function);
  std::vector<std::string> warnings;
  for (const Sharding::Rule &rule : sharding.rules) {
    if (applyRule(rule, named))
      continue;
    warnings.push_back(concat("no tensor that matches '", rule.pattern, "' has a dimension ",
                              rule.placement.dim, " to shard"));
    if (!sharding.allowsIdleRules)
      fail(StatusCode::InvalidArgument, warnings.back());
  }

  MLIRContext *context = function.getContext();
  context->loadDialect<dist::DistDialect>();
  function->setAttr(dist::attr::mesh, aten::encode(context, aten::Dims{sharding.ranks->size()}));
  for (const auto &[value, names, placement] : named) {
    if (placement.kind == Kind::Replicate)
      continue;
    auto attribute = dist::PlacementAttr::get(context, {dist::Distribution{placement}});
    if (auto input = dyn_cast<BlockArgument>(value))
      function.setArgAttr(input.getArgNumber(), dist::attr::placement, attribute);
    else
      value.getDefiningOp()->setAttr(dist::attr::placement, attribute);
  }
  return warnings;
}

runtime::Mesh meshOfProgram(func::FuncOp function) {
  if (!function->hasAttr(dist::attr::rank))
    return {};
  auto [ranks, rank] = dist::meshOf(function);
  runtime::Mesh mesh{ranks, rank};
  for (unsigned input = 0; input < function.getNumArguments(); ++input)
    if (!function.getArgAttr(input, dist::attr::wholeSize))
      mesh.inputs.push_back(partIn(function.getArgAttrDict(input)));
  for (unsigned result = 0; result < function.getNumResults(); ++result)
    if (!function.getResultAttr(result, dist::attr::wholeSize))
      mesh.outputs.push_back(partIn(function.getResultAttrDict(result)));
  return mesh;
}

runtime::Collective collectiveStep(Operation *collective) {
  using Step = runtime::Collective;
  dist::Movement movement(collective);
  DType dtype = Expr(collective->getResult(0)).dtype();
  SymInt elements = numel(movement.whole);
  auto flat = [&](const dist::Distribution &side) {
    return side.isSharded() ? dist::flatten(side, movement.whole)
                            : dist::FlatShard{elements, elements};
  };
  dist::FlatShard from = flat(movement.from), to = flat(movement.to);
  int64_t width = bytesOf(dtype);
  return {.kind = isa<dist::AllReduceOp>(collective)   ? Step::Kind::AllReduce
                  : isa<dist::AllGatherOp>(collective) ? Step::Kind::AllGather
                  : isa<dist::AllToAllOp>(collective)  ? Step::Kind::AllToAll
                                                       : Step::Kind::ReduceScatter,
          .dtype = dtype,
          .reduction = movement.from.placement.reduction,
          .bytes = elements * width,
          .fromPeriod = from.period * width,
          .fromChunk = from.chunk * width,
          .toPeriod = to.period * width,
          .toChunk = to.chunk * width};
}

} // namespace atenc::compiler
