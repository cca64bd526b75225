#include "dialects/aten/rules/Random.h"

namespace atenc::aten {

static Range integersOf(DType dtype) {
  if (dtype == DType::Bool || dtype == DType::U8)
    return {0, dtype == DType::Bool ? 1 : 255};
  if (dtype == DType::F16)
    return {-65504, 65504};
  int unused = isFloat(dtype) ? 0 : 64 - (8 * static_cast<int>(bytesOf(dtype)));
  return {Range::minusInfinity >> unused, Range::infinity >> unused};
}

void expectIntegerRange(const SymInt &low, const SymInt &high, DType dtype) {
  std::int64_t width = 0;
  if (__builtin_sub_overflow(high.offset(), low.offset(), &width) && low.offset() < 0)
    unsupported("a range of 2 ** 63 integers or more");
  require(lt(low, high), "expects 'low' to be less than 'high', but they are ", low, " and ", high);
  if (Range held = integersOf(dtype); held != Range())
    require(both(ge(low, held.min), le(high - 1, held.max)), "expects integers that ", dtype,
            " holds, but they are from ", low, " up to ", high);
}

void inferNormal(Meta &result, const Expr &mean, const Expr &deviation,
                 const std::optional<Shape> &size) {
  result.shape = size ? *size : broadcastShapes({mean, deviation});
  result.dtype = size                           ? DType::F32
                 : mean.isNumber() && deviation ? deviation.dtype()
                                                : mean.dtype();
  if (result.device.empty())
    result.device = hostDevice;
}

void expectSamples(const Expr &weights, const SymInt &count, bool replacement) {
  expectRank(weights, 1, 2);
  require(gt(count, 0), "expects at least one sample, but 'num_samples' is ", count);
  require(ge(weights.size(-1), replacement ? 1 : count), "cannot draw ", count, " of ",
          weights.size(-1), " categories", replacement ? "" : " without replacement");
}

} // namespace atenc::aten
