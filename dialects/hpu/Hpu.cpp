// The dialect's registration, syntax and verifiers.

#include "dialects/hpu/Hpu.h"

#include "dialects/kernel/Syntax.h"
#include "runtime/base/Error.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace atenc::hpu {

using kernel::parseExpression;
using kernel::printExpression;

/// `[2, #s0]`
static ParseResult parseShape(AsmParser &parser, Attribute &attribute) {
  Shape shape;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return aten::parseSymInt(parser, shape.emplace_back());
      }))
    return failure();
  attribute = aten::encode(parser.getContext(), shape);
  return success();
}

static void printShape(AsmPrinter &printer, Operation *op, Attribute attribute) {
  printer << '[';
  llvm::interleaveComma(cast<ArrayAttr>(attribute), printer,
                        [&](Attribute size) { printExpression(printer, op, size); });
  printer << ']';
}

} // namespace atenc::hpu

#include "dialects/hpu/Dialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hpu/Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/hpu/Ops.cpp.inc"

namespace atenc::hpu {

void HpuDialect::initialize() {
  addTypes<ViewType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/hpu/Ops.cpp.inc"
      >();
}

bool isEngine(Attribute name) {
  auto text = dyn_cast<StringAttr>(name);
  return text && llvm::is_contained({"dma", "mme", "tpc"}, text.getValue());
}

bool isJob(Operation *op) { return isa<DmaOp, MmeOp, TpcOp>(op); }

LogicalResult RecipeOp::verify() {
  if (!llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<kernel::BufferType>))
    return emitOpError("expects its arguments to be buffers");
  return success();
}

LogicalResult TilesOp::verify() {
  auto isName = [](const SymInt &value) { return value.atom() && !value.atom()->name.empty(); };
  if (!isName(getStart()) || (!isName(getLength()) && getLength() != getStep()))
    return emitOpError("expects a name for the start, and a name or the step for the length");
  if (getStep().range().min < 1)
    return emitOpError("expects a step of 1 or more");
  return success();
}

SymInt AllocOp::getCopyBytes() {
  SymInt extent = getType().getExtent();
  if (getInSram())
    extent = extent.range().max;
  return ceilDiv(extent * bytesOfElement(getType().getElementType()), alignment) * alignment;
}

LogicalResult AllocOp::verify() {
  if (getInSram() && !(getAddress().value_or(0).isConstant() && guarded([&] { getBytes(); })))
    return emitOpError("expects a fixed address in SRAM, and a bound on its size");
  return success();
}

LogicalResult ViewOp::verify() {
  size_t rank = getSizes().size();
  if (rank > maxRank)
    return emitOpError("expects rank ") << maxRank << " at most, but has rank " << rank;
  if (getStrides().size() != rank)
    return emitOpError("expects a stride for each size");
  if (getType().getElementType().isF64())
    return emitOpError("has f64 elements, which the device lacks");
  return success();
}

LogicalResult DmaOp::verify() {
  if (viewOf(getFrom()).getSizesAttr() != viewOf(getTo()).getSizesAttr())
    return emitOpError("expects views of the same sizes");
  return success();
}

LogicalResult MmeOp::verify() {
  if (!isa<FloatType>(getLhs().getType().getElementType()) ||
      !isa<FloatType>(getInto().getType().getElementType()))
    return emitOpError("expects floats");
  Shape lhs = viewOf(getLhs()).getSizes(), into = viewOf(getInto()).getSizes(), rhs = into;
  if (into.size() >= 2 && lhs.size() == into.size()) {
    rhs.end()[-2] = std::exchange(lhs.back(), into.back());
    if (lhs == into && rhs == viewOf(getRhs()).getSizes())
      return success();
  }
  return emitOpError("expects the sizes [..., m, k], [..., k, n] and [..., m, n]");
}

LogicalResult TpcOp::verify() {
  if (getTensors().empty() || getTensors().size() > maxTensors)
    return emitOpError("expects 1 to ") << maxTensors << " tensors, but has " << getNumOperands();
  if (!llvm::equal(getBody()->getArgumentTypes(), getOperandTypes()))
    return emitOpError("expects an argument for each tensor");
  for (Value tensor : getTensors())
    if (viewOf(tensor).getStrides() != Shape{1})
      return emitOpError("expects flat views");
  return success();
}

LogicalResult TpcOp::verifyRegions() {
  size_t rank = 0;
  auto verifyInstruction = [&](Operation *op) -> LogicalResult {
    for (Type type : op->getResultTypes()) {
      auto vector = dyn_cast<VectorType>(type);
      if (getElementTypeOrSelf(type).isF64())
        return op->emitOpError("gives f64, which the device lacks");
      if (vector && std::cmp_not_equal(vector.getNumElements(), getLanes()))
        return op->emitOpError("expects the program's ") << getLanes() << " lanes";
    }
    if (auto loop = dyn_cast<LoopOp>(op); loop && loop.getSpread() && ++rank > maxRank)
      return emitOpError("expects an index space of rank ") << maxRank << " at most";
    if (auto store = dyn_cast<StoreOp>(op);
        store && store.getTensor() != getBody()->getArguments().back())
      return op->emitOpError("may write only to the last tensor");
    return success();
  };
  return failure(
      walk([&](Operation *op) { return WalkResult(verifyInstruction(op)); }).wasInterrupted());
}

LogicalResult LoopOp::verifyRegions() {
  TypeRange arguments = getBody()->getArgumentTypes();
  if (arguments.empty() || !arguments.front().isInteger(64) ||
      !llvm::equal(arguments.drop_front(), getResultTypes()) ||
      !llvm::equal(getOperandTypes(), getResultTypes()) ||
      !llvm::equal(getBody()->getTerminator()->getOperandTypes(), getResultTypes()))
    return emitOpError("expects to take the turn, and to take, yield and give the same types");
  if (getSpread() && getNumResults())
    return emitOpError("cannot carry values from one member of the index space to the next");
  return success();
}

static LogicalResult verifyAccess(auto access, Type value) {
  if (getElementTypeOrSelf(value) != access.getTensor().getType().getElementType())
    return access.emitOpError("expects the tensor's element type");
  int places = isa<VectorType>(access.getPosition().getType()) + access.getStride().has_value();
  if (places != isa<VectorType>(value))
    return access.emitOpError(
        "expects a stride or a vector of positions for a vector, and only then");
  return success();
}

LogicalResult LoadOp::verify() { return verifyAccess(*this, getType()); }
LogicalResult StoreOp::verify() { return verifyAccess(*this, getValue().getType()); }

} // namespace atenc::hpu
