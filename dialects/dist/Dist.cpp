#include "dialects/dist/Dist.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/rules/Common.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using atenc::aten::Expr;

#include "dialects/dist/Dialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/dist/Attrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/dist/Ops.cpp.inc"

namespace atenc::dist {
namespace {

using Kind = Placement::Kind;

constexpr auto reductionNames = Placement::reductionNames;

ParseResult parseDistribution(AsmParser &parser, Distribution &distribution) {
  auto accepts = [&](StringRef word) { return succeeded(parser.parseOptionalKeyword(word)); };
  if (accepts("replicate"))
    return success();
  if (accepts("shard")) {
    distribution.placement.kind = Kind::Shard;
    return failure(parser.parseInteger(distribution.placement.dim) ||
                   (accepts("chunk") && aten::parseSymInt(parser, distribution.chunk.emplace())) ||
                   (accepts("groups") && aten::parseSymInt(parser, distribution.groups)));
  }
  if (accepts("partial"))
    for (auto [position, name] : llvm::enumerate(reductionNames))
      if (accepts(name)) {
        distribution = Distribution::partial(static_cast<Reduction>(position));
        return success();
      }
  return parser.emitError(parser.getCurrentLocation(),
                          "expects 'replicate', 'shard DIM' or 'partial' and one of ")
         << "sum, avg, product, max, min";
}

func::FuncOp functionOf(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  return function ? function : op->getParentOfType<func::FuncOp>();
}

aten::Dims meshSizesOf(Operation *op) {
  func::FuncOp function = functionOf(op);
  std::optional<aten::Dims> sizes =
      aten::Codec<aten::Dims>::read(function ? function->getAttr(attr::mesh) : nullptr);
  if (!sizes || sizes->empty() || std::ranges::min(*sizes) < 1)
    aten::refuse("expects its function to have a '", attr::mesh.str(), "', such as [2]");
  return *sizes;
}

void expectShardFits(const Distribution &shard, const Shape &whole, int64_t ranks) {
  if (shard.dim() < 0 || shard.dim() >= std::ssize(whole))
    aten::refuse("cannot shard dimension ", shard.dim(), " of shape ", whole);
  if (!exactQuotient(whole[shard.dim()], shard.groups) || shard.groups.range().max < 1)
    aten::refuse("cannot cut a size of ", whole[shard.dim()], " into ", shard.groups, " groups");
  SymInt run = Mesh::runLength(shard, whole);
  if (shard.chunk && ge(*shard.chunk * ranks, run).isFalse())
    aten::refuse("cannot cover a size of ", run, " with ", ranks, " chunks of ", *shard.chunk);
}

void expectPlacementFits(Operation *op, Attribute attribute, Type whole) {
  auto placement = dyn_cast<PlacementAttr>(attribute);
  auto tensor = dyn_cast_if_present<aten::TensorType>(whole);
  if (!placement || !tensor)
    aten::refuse("expects a placement to be a #dist.placed, on a tensor");
  aten::Dims sizes = meshSizesOf(op);
  if (placement.getDistributions().size() != sizes.size())
    aten::refuse("expects a placement for each of the mesh's ", sizes.size(), " dimensions");
  for (auto [distribution, ranks] : llvm::zip(placement.getDistributions(), sizes)) {
    if (distribution.isSharded())
      expectShardFits(distribution, tensor.getShape(), ranks);
    if (distribution == Distribution::partial(Reduction::Avg) && !isFloat(tensor.getDtype()))
      aten::refuse("expects a partial average to be a float, but it is ", tensor.getDtype());
  }
}

/// Verifies a dist attribute on a value of `type`. `others` holds all of that value's attributes.
LogicalResult verifyOnValue(Operation *op, NamedAttribute attribute, Type type,
                            DictionaryAttr others) {
  return aten::reportErrors(op, [&] {
    StringRef name = attribute.getName();
    if (name == attr::wholeSize ||
        (name == attr::whole && aten::holds<Shape>(attribute.getValue())))
      return;
    if (name != attr::placement)
      aten::refuse("has an unknown or malformed attribute '", name.str(), "'");
    auto tensor = dyn_cast_if_present<aten::TensorType>(type);
    if (std::optional<Shape> whole = aten::Codec<Shape>::read(others.get(attr::whole));
        tensor && whole)
      type = aten::Meta{*whole, tensor.getDtype(), tensor.getDevice().str()}.type(op->getContext());
    expectPlacementFits(op, attribute.getValue(), type);
  });
}

Type wholeTypeOf(Operation *collective) {
  return cast<TypeAttr>(collective->getAttr("whole")).getValue();
}

LogicalResult verifyCollective(Operation *op, Kind from, Kind to) {
  return aten::reportErrors(op, [&] {
    for (StringRef name : {"from", "to"})
      expectPlacementFits(op, op->getAttr(name), wholeTypeOf(op));
    Movement movement(op);
    if (movement.from.placement.kind != from || movement.to.placement.kind != to)
      aten::refuse("cannot make this change of placement");
    aten::Meta whole = aten::Meta::of(wholeTypeOf(op));
    if (from == Kind::Partial && (aten::opmathDType(whole.dtype) != whole.dtype ||
                                  movement.from.placement.reduction == Reduction::Avg))
      aten::refuse("reduces neither f16 nor bf16, and takes no average");
    for (const auto &[local, distribution] : {std::pair(Expr(op->getOperand(0)), movement.from),
                                              std::pair(Expr(op->getResult(0)), movement.to)}) {
      Shape expected = meshOf(op).localShape(distribution, whole.shape);
      if (local.dtype() != whole.dtype || local.device() != aten::hostDevice ||
          aten::sameShape(local.shape(), expected).isFalse())
        aten::refuse("expects this rank to have ", whole.dtype, expected, " on cpu, but it has ",
                     aten::describe(local.value().getType()));
    }
  });
}

} // namespace

llvm::hash_code hash_value(const Distributions &distributions) {
  llvm::hash_code hash = 0;
  for (const auto &[placement, chunk, groups] : distributions)
    hash = llvm::hash_combine(hash, placement.kind, placement.dim, placement.reduction,
                              chunk.value_or(0), groups);
  return hash;
}

void DistDialect::initialize() {
  addAttributes<PlacementAttr>();
  addOperations<RedistributeOp, AllReduceOp, AllGatherOp, ReduceScatterOp, AllToAllOp>();
}

Attribute PlacementAttr::parse(AsmParser &parser, Type) {
  Distributions distributions;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        return parseDistribution(parser, distributions.emplace_back());
      }))
    return {};
  return get(parser.getContext(), distributions);
}

void PlacementAttr::print(AsmPrinter &printer) const {
  auto printSize = [&](StringRef name, const SymInt &size) {
    aten::printSymInt(printer << ' ' << name << ' ', size, getContext());
  };
  printer << '<';
  llvm::interleaveComma(getDistributions(), printer, [&](const Distribution &each) {
    if (each.isReplicated())
      printer << "replicate";
    else if (each.isPartial())
      printer << "partial "
              << StringRef(reductionNames[static_cast<size_t>(each.placement.reduction)]);
    else
      printer << "shard " << each.dim();
    if (each.chunk)
      printSize("chunk", *each.chunk);
    if (each.groups != 1)
      printSize("groups", each.groups);
  });
  printer << '>';
}

LogicalResult DistDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (!isa<func::FuncOp>(op) ||
      !llvm::is_contained({attr::mesh, attr::rank}, attribute.getName().strref()))
    return verifyOnValue(op, attribute,
                         op->getNumResults() == 1 ? op->getResult(0).getType() : Type(),
                         op->getAttrDictionary());
  return aten::reportErrors(op, [&] {
    int64_t ranks = llvm::product_of(meshSizesOf(op));
    std::optional<int64_t> rank = aten::Codec<int64_t>::read(attribute.getValue());
    if (attribute.getName() == attr::rank && (!rank || *rank < 0 || *rank >= ranks))
      aten::refuse("expects a rank from 0 to ", ranks - 1);
  });
}

LogicalResult DistDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned position,
                                                    NamedAttribute attribute) {
  auto function = cast<FunctionOpInterface>(op);
  return verifyOnValue(op, attribute, function.getArgumentTypes()[position],
                       function.getArgAttrDict(position));
}

LogicalResult DistDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned position,
                                                       NamedAttribute attribute) {
  auto function = cast<FunctionOpInterface>(op);
  return verifyOnValue(op, attribute, function.getResultTypes()[position],
                       function.getResultAttrDict(position));
}

LogicalResult RedistributeOp::verify() {
  return aten::reportErrors(*this,
                            [&] { expectPlacementFits(*this, getTo(), getResult().getType()); });
}

LogicalResult AllReduceOp::verify() {
  return verifyCollective(*this, Kind::Partial, Kind::Replicate);
}
LogicalResult AllGatherOp::verify() {
  return verifyCollective(*this, Kind::Shard, Kind::Replicate);
}
LogicalResult ReduceScatterOp::verify() {
  return verifyCollective(*this, Kind::Partial, Kind::Shard);
}
LogicalResult AllToAllOp::verify() { return verifyCollective(*this, Kind::Shard, Kind::Shard); }

Mesh meshOf(Operation *op) {
  aten::Dims sizes = meshSizesOf(op);
  if (sizes.size() > 1)
    aten::unsupported("a mesh of ", sizes.size(), " dimensions");
  return {sizes[0], aten::Codec<int64_t>::read(functionOf(op)->getAttr(attr::rank)).value_or(0)};
}

Distribution distributionIn(Attribute placement, const Shape &whole, const Mesh &mesh) {
  if (!placement)
    return {};
  return mesh.complete(cast<PlacementAttr>(placement).getDistributions().front(), whole);
}

PlacementAttr placementAttr(MLIRContext *context, const Distribution &distribution,
                            const Shape &whole, const Mesh &mesh) {
  return PlacementAttr::get(context, {mesh.abbreviate(distribution, whole)});
}

Distribution distributionOf(Value value, const Mesh &mesh) {
  Attribute placement;
  if (auto redistribute = value.getDefiningOp<RedistributeOp>())
    placement = redistribute.getTo();
  else if (Operation *op = value.getDefiningOp())
    placement = op->getAttr(attr::placement);
  else if (auto function = dyn_cast<func::FuncOp>(value.getParentBlock()->getParentOp()))
    placement = function.getArgAttr(cast<BlockArgument>(value).getArgNumber(), attr::placement);
  return placement ? distributionIn(placement, Expr(value).shape(), mesh) : Distribution();
}

Movement::Movement(Operation *collective)
    : whole(aten::Meta::of(wholeTypeOf(collective)).shape),
      from(distributionIn(collective->getAttr("from"), whole, meshOf(collective))),
      to(distributionIn(collective->getAttr("to"), whole, meshOf(collective))) {}

} // namespace atenc::dist
