#include "passes/raise/IntegerRange.h"

#include "dialects/aten/Roles.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Quantization.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Pages.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::raise {
namespace {

/// The integers that `dtype` holds exactly. For floats, those that even bf16 does.
Range rangeOf(DType dtype) { return isFloat(dtype) ? Range{-256, 256} : aten::valuesOf(dtype); }

template <typename Element>
Range rangeOf(const Tensor &data) {
  Element least = *data.data<Element>(), most = least;
  for (Element element :
       ArrayRef(data.data<Element>(), runtime::memoryOf(data).size() / sizeof(Element))) {
    least = std::min(least, element);
    most = std::max(most, element);
  }
  return {least, most};
}

std::optional<Range> rangeOfData(const Tensor &data) {
  switch (data.dtype()) {
  case DType::U8:
    return rangeOf<uint8_t>(data);
  case DType::I8:
    return rangeOf<int8_t>(data);
  case DType::I32:
    return rangeOf<int32_t>(data);
  case DType::I64:
    return rangeOf<int64_t>(data);
  default:
    // A symmetric recipe may have zero points of floats.
    return runtime::isAllZero(runtime::memoryOf(data)) ? std::optional(Range{0, 0}) : std::nullopt;
  }
}

std::optional<Range> rangeFromSource(const Expr &tensor) {
  if (std::optional<aten::Scalar> literal = tensor.literal()) {
    std::optional<int64_t> integer = literal->asInteger().value_or(SymInt(0)).constant();
    return integer && literal->asDouble() == static_cast<double>(*integer)
               ? std::optional(Range{*integer, *integer})
               : std::nullopt;
  }
  if (const Tensor *data = aten::constantDataOf(tensor.value()); data && data->numel() > 0)
    return rangeOfData(*data);
  Operation *op = tensor.value().getDefiningOp();
  if (op && (isa<aten::ToCopyOp>(op) || aten::roleOf(op) == aten::Role::View))
    return integerRangeOf(op->getOperand(0));
  return std::nullopt;
}

} // namespace

std::optional<Range> integerRangeOf(const Expr &tensor) {
  Range whole = rangeOf(tensor.dtype());
  if (std::optional<Range> range = rangeFromSource(tensor); range && fitsIn(*range, whole))
    return range;
  return isFloat(tensor.dtype()) ? std::nullopt : std::optional(whole);
}

std::optional<int64_t> soleValueOf(const Expr &tensor) {
  std::optional<Range> range = integerRangeOf(tensor);
  return range && range->min == range->max ? std::optional(range->min) : std::nullopt;
}

} // namespace atenc::raise
