// As a call, a sort shares its code with equal ones, and is planned and launched like any kernel.

#include "lib/targets/cuda/emit/Sort.h"

#include "dialects/aten/Expr.h"
#include "dialects/aten/ops/Sorting.h"
#include "dialects/kernel/analysis/Buffers.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::cuda {

/// On a call whose domain is rows and positions in them: the dtype of its input, which it sorts.
static constexpr llvm::StringLiteral sortAttr = "cuda.sort";
static constexpr llvm::StringLiteral descendingAttr = "cuda.descending";
static constexpr llvm::StringLiteral countAttr = "cuda.count";

static void wrapSort(aten::PrimSortOp sort) {
  Expr self(sort.getSelf());
  SymInt rows = numel(Shape(self.shape().begin(), self.shape().end() - 1));
  MLIRContext *context = sort.getContext();
  ImplicitLocOpBuilder builder(sort.getLoc(), sort);
  OpResult positions = sort->getResult(0);
  auto call = kernel::CallOp::create(builder, positions.getType(), self.value(), Value(),
                                     kernel::Loops{{"i0", rows}, {"i1", self.size(-1)}},
                                     /*ordered=*/false, /*offset=*/nullptr, /*device=*/nullptr);
  call->setAttr(sortAttr, aten::encode(context, self.dtype()));
  call->setAttr(countAttr, aten::encode(context, sort.getCount()));
  if (sort.getDescending())
    call->setAttr(descendingAttr, builder.getUnitAttr());
  if (std::optional<SymInt> offset = arenaOffsetOf(positions))
    setArenaOffset(call->getResult(0), *offset);

  Block *body = builder.createBlock(&call.getRegion());
  for (Expr tensor : {self, Expr(positions)})
    body->addArgument(kernel::BufferType::get(
                          context, kernel::elementTypeOf(tensor.dtype(), context), tensor.numel()),
                      builder.getLoc());
  positions.replaceAllUsesWith(call);
  sort.erase();
}

void wrapSorts(Operation *function, StringRef device) {
  function->walk([&](aten::PrimSortOp sort) {
    if (kernel::deviceOf(sort.getSelf()) == device)
      wrapSort(sort);
  });
}

bool isSort(kernel::CallOp call) { return call->hasAttr(sortAttr); }

/// An unsigned integer that rises with the element. NaN is last, and the two zeros are equal.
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

void scheduleSort(KernelModule &kernel) {
  kernel::CallOp call = kernel.call();
  Builder builder(call.getContext());
  auto dtype = aten::decode<DType>(call->getAttr(sortAttr));
  Type bits = builder.getIntegerType(8 * bytesOf(dtype));
  Sort sort{.rows = call.getDomain()[0].extent,
            .length = call.getDomain()[1].extent,
            .count = aten::decode<SymInt>(call->getAttr(countAttr)),
            .keyType = bytesOf(dtype) > 4 ? builder.getI64Type() : builder.getI32Type()};
  if (sort.count == 0)
    return;

  auto keyOf = [&](ThreadFrame &frame, Int row, Int position) {
    Value address = frame.element(frame.buffer(call.getBody()->getArgument(0)), bits,
                                  (row * frame.position(sort.length)) + position);
    Int order =
        orderOf(frame.wrap(frame.read(address, bits, 1, ThreadFrame::Memory::ReadOnly).front()),
                dtype, kernel::elementTypeOf(dtype, call.getContext()));
    return (call->hasAttr(descendingAttr) ? ~order : order).to(sort.keyType);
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
