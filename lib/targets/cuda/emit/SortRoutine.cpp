// The GPU's routine for `#kernel.sort`, which is generated code like any kernel's.

#include "lib/targets/cuda/emit/Sort.h"

using namespace mlir;

namespace atenc::cuda {

/// Maps an element to an unsigned key with the same order. NaN sorts last, and -0 equals +0.
static Int orderOf(Int bits, DType dtype, Type element) {
  if (dtype == DType::Bool)
    return min(bits, 1);
  if (dtype == DType::U8)
    return bits;
  Int sign = bits.constant(llvm::minIntN(bits.type().getIntOrFloatBitWidth()));
  if (!isFloat(dtype))
    return bits ^ sign;
  APInt infinity = APFloat::getInf(cast<FloatType>(element).getFloatSemantics()).bitcastToAPInt();
  Int magnitude = bits & ~sign;
  return (infinity.getSExtValue() < magnitude)
      .choose(-1, (bits < sign).choose(sign + magnitude, sign - magnitude));
}

void scheduleSort(KernelModule &kernel, kernel::SortAttr routine, DType dtype) {
  kernel::CallOp call = kernel.call();
  Builder builder(call.getContext());
  Type bits = builder.getIntegerType(8 * bytesOf(dtype));
  Sort sort{.rows = call.getDomain()[0].extent,
            .length = call.getDomain()[1].extent,
            .count = routine.getCount(),
            .keyType = bytesOf(dtype) > 4 ? builder.getI64Type() : builder.getI32Type()};
  if (sort.count == 0)
    return;

  auto keyOf = [&](ThreadFrame &frame, Int row, Int position) {
    Value address = frame.element(frame.buffer(call.getBody()->getArgument(0)), bits,
                                  (row * frame.position(sort.length)) + position);
    Int order =
        orderOf(frame.wrap(frame.read(address, bits, 1, ThreadFrame::Memory::ReadOnly).front()),
                dtype, kernel::elementTypeOf(dtype, call.getContext()));
    return (routine.getDescending() ? ~order : order).to(sort.keyType);
  };
  auto take = [&](ThreadFrame &frame, Int row, Int rank, Int, Int position) {
    frame.write(frame.element(frame.buffer(call.getOutputBuffer()), frame.getI64Type(),
                              (row * frame.position(sort.count)) + rank),
                Value(position.to(frame.getI64Type())));
  };
  sort.keyOf = keyOf;
  sort.take = take;
  kernel.addVariants(1, {}, [&](Variant &variant) { sort.addPhases(variant); });
}

} // namespace atenc::cuda
