// The dialect's registration, syntax and verifiers.

#include "dialects/kernel/Kernel.h"
#include "dialects/kernel/Syntax.h"

#include "dialects/aten/Expr.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace atenc::aten {

template <>
std::optional<kernel::Loop> Codec<kernel::Loop>::read(Attribute attribute) {
  auto pair = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!pair || pair.size() != 2 || !holds<std::string>(pair[0]) || !holds<SymInt>(pair[1]))
    return std::nullopt;
  return kernel::Loop{decode<std::string>(pair[0]), decode<SymInt>(pair[1])};
}

template <>
Attribute Codec<kernel::Loop>::write(MLIRContext *context, const kernel::Loop &value) {
  return ArrayAttr::get(context, {encode(context, value.name), encode(context, value.extent)});
}

} // namespace atenc::aten

namespace atenc::kernel {

ParseResult parseExpression(AsmParser &parser, Attribute &attribute) {
  SymInt value;
  if (aten::parseSymInt(parser, value))
    return failure();
  attribute = aten::encode(parser.getContext(), value);
  return success();
}

void printExpression(AsmPrinter &printer, Operation *op, Attribute attribute) {
  aten::printSymInt(printer, aten::decode<SymInt>(attribute), op->getContext());
}

/// `(i0 < 8, i1 < #s0)`
static ParseResult parseLoops(AsmParser &parser, Attribute &attribute) {
  Loops loops;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        Loop &loop = loops.emplace_back();
        return failure(parser.parseKeywordOrString(&loop.name) || parser.parseLess() ||
                       aten::parseSymInt(parser, loop.extent));
      }))
    return failure();
  attribute = aten::encode(parser.getContext(), loops);
  return success();
}

static void printLoops(AsmPrinter &printer, Operation *op, Attribute attribute) {
  printer << '(';
  llvm::interleaveComma(aten::decode<Loops>(attribute), printer, [&](const Loop &loop) {
    printer << loop.name << " < ";
    aten::printSymInt(printer, loop.extent, op->getContext());
  });
  printer << ')';
}

/// `with (v0 = %a, v1 = %b)`, or nothing.
static ParseResult parseBindings(OpAsmParser &parser, ArrayAttr &names,
                                 SmallVectorImpl<OpAsmParser::UnresolvedOperand> &values) {
  SmallVector<StringRef> parsed;
  if (succeeded(parser.parseOptionalKeyword("with")) &&
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        return failure(parser.parseKeyword(&parsed.emplace_back()) || parser.parseEqual() ||
                       parser.parseOperand(values.emplace_back()));
      }))
    return failure();
  names = parser.getBuilder().getStrArrayAttr(parsed);
  return success();
}

static void printBindings(OpAsmPrinter &printer, Operation *, ArrayAttr names, ValueRange values) {
  if (values.empty())
    return;
  printer << " with (";
  llvm::interleaveComma(
      llvm::zip(names.getAsValueRange<StringAttr>(), values), printer,
      [&](auto binding) { printer << get<0>(binding) << " = " << get<1>(binding); });
  printer << ')';
}

} // namespace atenc::kernel

#include "dialects/kernel/Dialect.cpp.inc"
#include "dialects/kernel/Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/Attrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/kernel/Ops.cpp.inc"

namespace atenc::kernel {

void KernelDialect::initialize() {
  addAttributes<AttentionAttr, CombinerAttr, EncodingAttr, FailureAttr, PhaseAttr, SortAttr,
                ConvolutionAttr, FftAttr, FunctionAttr, LinalgAttr, SuppressAttr>();
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/kernel/Ops.cpp.inc"
      >();
}

Type BufferType::parse(AsmParser &parser) {
  Type elementType;
  SymInt extent;
  if (parser.parseLess() || parser.parseType(elementType) || parser.parseComma() ||
      aten::parseSymInt(parser, extent) || parser.parseGreater())
    return {};
  return get(parser.getContext(), elementType, extent);
}

void BufferType::print(AsmPrinter &printer) const {
  printer << '<' << getElementType() << ", ";
  aten::printSymInt(printer, getExtent(), getContext());
  printer << '>';
}

LogicalResult CallOp::verify() {
  if (getBody()->getNumArguments() != getInputs().size() + 1 ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<BufferType>))
    return emitOpError("expects a buffer argument for each input and one for the result");
  if (isa<CallOp>((*this)->getParentOp())) {
    if (getType() != getOutputBuffer().getType())
      return emitOpError("is in another call, and so expects to give its result's buffer");
  } else if (!isa<aten::TensorType, aten::NumberType>(getType())) {
    return emitOpError("expects to give a tensor or a number");
  }
  if (getInto() && getInto().getType() != getType())
    return emitOpError("expects the result to have the type of what it writes into");
  return success();
}

LogicalResult CallOp::verifyRegions() {
  auto contractions = llvm::range_size(getOps<ContractOp>());
  if (contractions > 1 || (contractions && !getOps<SweepOp>().empty()))
    return emitOpError("may hold one contraction or any sweeps, but not both");
  return failure(walk([&](StoreOp store) -> WalkResult {
                   if (store.getBuffer() != store->getParentOfType<CallOp>().getOutputBuffer())
                     return store.emitOpError("may write only to the result");
                   return WalkResult::advance();
                 }).wasInterrupted());
}

LogicalResult TransferOp::verify() {
  if (getSources().empty() || getSources().size() != getCopies().size())
    return emitOpError("expects one or more sources, and a result for each");
  for (auto [source, copy] : llvm::zip_equal(getSources(), getCopies())) {
    if (!isa<aten::TensorType, aten::NumberType>(source.getType()) ||
        !isa<aten::TensorType, aten::NumberType>(copy.getType()))
      return emitOpError("expects tensors or numbers");
    aten::Expr from(source), to(copy);
    if (from.dtype() != to.dtype() || from.shape() != to.shape() || deviceOf(copy) != getTo())
      return emitOpError("expects each result to be like its source, but on ") << getTo();
    if ((deviceOf(source) == aten::hostDevice) == (getTo() == aten::hostDevice))
      return emitOpError("expects the host at one end and a device at the other");
  }
  return success();
}

SmallVector<Value> GroupOp::getCaptures() {
  llvm::SetVector<Value> captures;
  for (CallOp call : getOps<CallOp>())
    for (Value operand : call->getOperands())
      if (operand.getParentBlock() != getBody())
        captures.insert(operand);
  return captures.takeVector();
}

LogicalResult GroupOp::verifyRegions() {
  auto give = dyn_cast<GiveOp>(getBody()->back());
  if (!give || !llvm::equal(give.getOperandTypes(), getResultTypes()))
    return emitOpError("expects to end by giving its results");
  for (Operation &op : getBody()->without_terminator())
    if (!isa<CallOp>(op) || deviceOf(op.getResult(0)) != getDevice())
      return op.emitOpError("is in a group, which holds only calls on its device");
  for (Value value : give.getValues())
    if (auto call = value.getDefiningOp<CallOp>();
        !call || call.getInto() || call->getBlock() != getBody())
      return give.emitOpError("expects the results of the group's calls, in memory of their own");
  return success();
}

LogicalResult LibraryCallOp::verify() {
  if (!llvm::all_of(getOperandTypes(), llvm::IsaPred<aten::TensorType>) ||
      !llvm::all_of(getResultTypes(), llvm::IsaPred<aten::TensorType>) || getResults().empty())
    return emitOpError("expects to take and give tensors");
  if (auto attention = dyn_cast<AttentionAttr>(getRoutine());
      attention && (attention.getExtents().size() != 7 ||
                    attention.getLayouts().size() != size_t{5} * getNumOperands()))
    return emitOpError("expects 7 extents, and 5 numbers in `layouts` for each operand");
  if (auto sort = dyn_cast<SortAttr>(getRoutine());
      sort && (getNumOperands() != 1 ||
               StringRef(nameOf(aten::Expr(getOperand(0)).dtype())) != sort.getDtype()))
    return emitOpError("expects one tensor of ") << sort.getDtype() << " to sort";
  auto isImage = [](Value value) { return aten::Expr(value).rank() == 4; };
  if (auto convolution = dyn_cast<ConvolutionAttr>(getRoutine());
      convolution && (getNumOperands() != 2 || convolution.getPadding().size() != 2 ||
                      !isImage(getOperand(0)) || !isImage(getResult(0))))
    return emitOpError("expects images of rank 4, filters, and a padding for two dimensions");
  return success();
}

LogicalResult IndexOp::verify() {
  if (getNames().size() != getValues().size())
    return emitOpError("expects a name for each value");
  return success();
}

LogicalResult SweepOp::verifyRegions() {
  if (getCombiner().has_value() != static_cast<bool>(getResult()) ||
      !llvm::equal(getBody()->getTerminator()->getOperandTypes(), getResultTypes()))
    return emitOpError("expects a combiner, a result and a yielded value of its type, or none");
  return success();
}

StringAttr ContractOp::getIndexAttrName(unsigned operand) {
  if (operand < 2)
    return operand == 0 ? getLhsIndexAttrName() : getRhsIndexAttrName();
  return operand == 2 && getScales() ? getScalesIndexAttrName() : getZeroPointsIndexAttrName();
}

LogicalResult ContractOp::verify() {
  Loops loops = getLoops();
  // A target that lays an operand out in another way says so in an attribute.
  bool isScheduled = !(*this)->getDiscardableAttrDictionary().empty();
  if (loops.size() != 1 || (!isScheduled && (!getLhsIndex().strideOf(loops[0].name) ||
                                             !getRhsIndex().strideOf(loops[0].name))))
    return emitOpError("expects one loop, in which both indices are linear");
  if (EncodingAttr encoding = getEncodingAttr()) {
    if (encoding.getGroup() < 1 || mod(loops[0].extent, encoding.getGroup()) != 0)
      return emitOpError("expects the loop to have whole groups");
  } else if (getNumOperands() > 2) {
    return emitOpError("expects an encoding with scales or zero points");
  }
  return success();
}

} // namespace atenc::kernel
