#include "dialects/aten/Expr.h"

#include "dialects/aten/Scope.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"

using namespace mlir;

namespace atenc::aten {

Meta Meta::of(Type type) {
  if (auto tensor = dyn_cast<TensorType>(type))
    return {tensor.getShape(), tensor.getDtype(), tensor.getDevice().str()};
  return {.dtype = cast<NumberType>(type).getDtype()};
}

Type Meta::type(MLIRContext *context) const {
  if (isNone)
    return NoneType::get(context);
  if (device.empty())
    return NumberType::get(context, dtype);
  return TensorType::get(context, shape, dtype, canonicalDevice(device));
}

Expr::Expr(Value value, StringRef name)
    : value_(value && !isa<NoneType>(value.getType()) ? value : nullptr), name_(name) {}

Expr::Expr(const Scalar &number) : Expr(aten::number(number)) {}

const Shape &Expr::shape() const {
  static const Shape none;
  auto tensor = dyn_cast<TensorType>(value_.getType());
  return tensor ? tensor.getShape() : none;
}

DType Expr::dtype() const {
  auto tensor = dyn_cast<TensorType>(value_.getType());
  return tensor ? tensor.getDtype() : cast<NumberType>(value_.getType()).getDtype();
}

StringRef Expr::device() const {
  auto tensor = dyn_cast<TensorType>(value_.getType());
  return tensor ? tensor.getDevice() : "";
}

SymInt Expr::size(int64_t dim) const {
  dim = wrapDim(dim, rank());
  return rank() == 0 ? 1 : shape()[dim];
}

std::optional<Scalar> Expr::literal() const {
  auto number = value_.getDefiningOp<NumberOp>();
  return number ? Codec<Scalar>::read(number.getValueAttr()) : std::nullopt;
}

std::ostream &operator<<(std::ostream &stream, const Expr &operand) {
  return stream << '\'' << std::string_view(operand.name()) << '\'';
}

} // namespace atenc::aten
