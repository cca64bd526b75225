#include "lib/targets/cpu/arch/DotProducts.h"

#include "lib/codegen/Arithmetic.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace atenc::cpu {

static int64_t lanesIn(Value vector) { return cast<VectorType>(vector.getType()).getNumElements(); }

static int64_t bitsIn(Value vector) {
  return lanesIn(vector) * cast<VectorType>(vector.getType()).getElementTypeBitWidth();
}

Value DotProducts::multiplyAdd(Value sums, Value lhs, Value rhs) {
  if (processor_.hasFma && isa<FloatType>(getElementTypeOrSelf(sums)))
    return code_.make<math::FmaOp>(lhs, rhs, sums);
  return codegen::combine(code_, kernel::Combiner::Add, sums,
                          codegen::combine(code_, kernel::Combiner::Mul, lhs, rhs));
}

Value DotProducts::ofWords(Value lhs, Value rhs) {
  return call({"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"}, 32, {lhs, rhs});
}

Value DotProducts::ofBytes(Value lhs, Value rhs) {
  return call({"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"}, 16,
              {lhs, rhs});
}

Value DotProducts::addQuads(Value sums, Value lhs, Value rhs) {
  if (processor_.hasVnni)
    return call({"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"}, 32,
                {sums, lhs, rhs});
  lhs = asLanesOf(16, lhs);
  rhs = asLanesOf(16, rhs);
  Value eight = codegen::integerConstant(code_, lhs.getType(), 8);
  auto addHighBytes = [&](Value left, Value right) {
    sums = code_.add(sums, ofWords(code_.make<arith::ShRUIOp>(left, eight),
                                   code_.make<arith::ShRSIOp>(right, eight)));
  };
  addHighBytes(lhs, rhs);
  addHighBytes(code_.make<arith::ShLIOp>(lhs, eight), code_.make<arith::ShLIOp>(rhs, eight));
  return sums;
}

Value DotProducts::inOrder(Value sums) {
  if (bitsIn(sums) > 8 * processor_.registerBytes)
    return sums;
  return LLVM::InlineAsmOp::create(code_, sums.getType(), sums, "", "=v,0",
                                   /*has_side_effects=*/true, /*is_align_stack=*/false,
                                   LLVM::TailCallKind::None, nullptr, nullptr)
      .getResult(0);
}

Value DotProducts::asLanesOf(unsigned bits, Value vector) {
  return code_.make<vector::BitCastOp>(
      VectorType::get(bitsIn(vector) / bits, code_.getIntegerType(bits)), vector);
}

Value DotProducts::call(const std::array<StringRef, 3> &names, unsigned resultBits,
                        ArrayRef<Value> operands) {
  int64_t bits = bitsIn(operands.front()), lanes = bits / resultBits;
  if (bits <= 8 * processor_.registerBytes)
    return LLVM::CallIntrinsicOp::create(
               code_, VectorType::get(lanes, code_.getIntegerType(resultBits)),
               code_.getStringAttr("llvm.x86." + names[bits / 256]), operands)
        .getResult(0);
  auto onHalf = [&](int64_t half) {
    return call(names, resultBits, llvm::map_to_vector(operands, [&](Value operand) -> Value {
                  int64_t count = lanesIn(operand) / 2;
                  return vector::ShuffleOp::create(
                      code_, operand, operand,
                      llvm::to_vector(llvm::seq(half * count, (half + 1) * count)));
                }));
  };
  Value low = onHalf(0);
  return vector::ShuffleOp::create(code_, low, onHalf(1), llvm::to_vector(llvm::seq(lanes)));
}

} // namespace atenc::cpu
