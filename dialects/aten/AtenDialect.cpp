#include "dialects/aten/AtenDialect.h"

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/InferOrderAttr.h"
#include "dialects/aten/rules/Common.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/aten/AtenDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/aten/AtenTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/aten/AtenAttrs.cpp.inc"

namespace atenc::aten {

#define ATEN_FAMILY(Family) void register##Family##Ops(Dialect &dialect);
#include "dialects/aten/Families.inc"

namespace {

struct SymbolAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &alias) const override {
    auto symbolic = dyn_cast<SymIntAttr>(attribute);
    const Atom *atom = symbolic ? symbolic.getValue().atom() : nullptr;
    if (!atom || atom->kind != Atom::Kind::Symbol)
      return AliasResult::NoAlias;
    alias << atom->name;
    return AliasResult::FinalAlias;
  }
};

bool isDimOrderOf(Attribute attribute, Type type) {
  std::optional<Dims> order = Codec<Dims>::read(attribute);
  auto tensor = dyn_cast_if_present<TensorType>(type);
  return order && tensor &&
         std::ranges::is_permutation(*order, allDims(std::ssize(tensor.getShape())));
}

bool isStoredAs(Attribute attribute, Type type) {
  std::optional<DType> dtype = Codec<DType>::read(attribute);
  auto tensor = dyn_cast<TensorType>(type);
  return dtype && tensor && storedDType(*dtype) == tensor.getDtype() &&
         (!isComplex(*dtype) || (!tensor.getShape().empty() && tensor.getShape().back() == 2));
}

bool isDictionaryOfFloats(Attribute attribute) {
  auto entries = dyn_cast<DictionaryAttr>(attribute);
  return entries && llvm::all_of(entries, [](NamedAttribute entry) {
           return isa<FloatAttr>(entry.getValue());
         });
}

LogicalResult checkAttribute(bool isValid, Operation *op, NamedAttribute attribute) {
  if (isValid)
    return success();
  return op->emitOpError("has an unknown or malformed attribute ") << attribute.getName();
}

} // namespace

void AtenDialect::initialize() {
  addTypes<TensorType, NumberType, NoneType>();
  addAttributes<SymIntAttr>();
  addOperations<CondOp, WhileLoopOp, YieldOp, ContinueIfOp>();
  addInterfaces<SymbolAliases>();
#define ATEN_FAMILY(Family) register##Family##Ops(*this);
#include "dialects/aten/Families.inc"
}

LogicalResult AtenDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  return checkAttribute(
      name == attr::functional || name == attr::inferOrder || name == attr::fixedOrder ||
          name == attr::state || name == attr::trims ||
          (name == attr::callSignature && holds<std::string>(value)) ||
          (name == attr::fixedFloats && isDictionaryOfFloats(value)) ||
          (name == attr::symbols && holds<Shape>(value)) ||
          (name == attr::dtype && op->getNumResults() == 1 &&
           isStoredAs(value, op->getResult(0).getType())) ||
          (name == attr::storageOffset && holds<int64_t>(value)) ||
          (name == attr::widenedSymbols && holds<std::vector<std::string>>(value)) ||
          (name == attr::dimOrder && op->getNumResults() > 0 &&
           isDimOrderOf(value, op->getResult(0).getType())),
      op, attribute);
}

LogicalResult AtenDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned position,
                                                    NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  Type type = cast<FunctionOpInterface>(op).getArgumentTypes()[position];
  auto tensor = dyn_cast<TensorType>(type);
  return checkAttribute(
      name == attr::exactStrides || (name == attr::name && holds<std::string>(value)) ||
          (name == attr::value && isa<NumberType>(type) && holds<SymInt>(value)) ||
          (name == attr::sizeHints && holds<Dims>(value)) ||
          (name == attr::dtype && isStoredAs(value, type)) ||
          (name == attr::storageOffset && tensor && holds<int64_t>(value)) ||
          (name == attr::strides && tensor && holds<Shape>(value) &&
           decode<Shape>(value).size() == tensor.getShape().size()),
      op, attribute);
}

LogicalResult AtenDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned position,
                                                       NamedAttribute attribute) {
  Type type = cast<FunctionOpInterface>(op).getResultTypes()[position];
  return checkAttribute(attribute.getName() == attr::dimOrder
                            ? isDimOrderOf(attribute.getValue(), type)
                            : attribute.getName() == attr::dtype &&
                                  isStoredAs(attribute.getValue(), type),
                        op, attribute);
}

std::string canonicalDevice(StringRef device) {
  device.consume_back(":0");
  return device.str();
}

Shape argumentStrides(func::FuncOp function, unsigned position) {
  if (Attribute strides = function.getArgAttr(position, attr::strides))
    return decode<Shape>(strides);
  return rowMajorStrides(Meta::of(function.getArgumentTypes()[position]).shape);
}

Shape resultStrides(func::FuncOp function, unsigned position) {
  Shape shape = Meta::of(function.getResultTypes()[position]).shape;
  Attribute order = function.getResultAttr(position, attr::dimOrder);
  return order ? denseStrides(shape, decode<Dims>(order)) : rowMajorStrides(shape);
}

} // namespace atenc::aten
