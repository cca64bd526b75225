#include "dialects/kernel/analysis/Contraction.h"
#include "dialects/kernel/analysis/KernelCost.h"
#include "dialects/kernel/analysis/Nesting.h"
#include "dialects/kernel/analysis/Rewriting.h"
#include "lib/targets/cuda/Passes.h"

namespace atenc::cuda {
#define GEN_PASS_DEF_NESTDEQUANTIZATION
#include "lib/targets/cuda/Passes.h.inc"
} // namespace atenc::cuda

using namespace mlir;
using atenc::kernel::CallOp;

namespace atenc::cuda {
namespace {

/// With more rows, arithmetic is the limit and not memory, and cuBLASLt is better at that.
constexpr int64_t maxReuse = 64;
/// Leaves room among a kernel's parameters.
constexpr size_t maxInputs = 32;

/// Whether the call reads bytes, and less than it writes.
bool widensCodes(CallOp call) {
  auto typeOf = [](Value buffer) { return cast<kernel::BufferType>(buffer.getType()); };
  kernel::BufferType result = typeOf(call.getOutputBuffer());
  SymInt written = result.getExtent() * (result.getElementType().getIntOrFloatBitWidth() / 8);
  return llvm::any_of(call.getBody()->getArguments(),
                      [&](Value buffer) { return typeOf(buffer).getElementType().isInteger(8); }) &&
         kernel::typicalValue(kernel::trafficOf(call)) < 2 * kernel::typicalValue(written);
}

void nestOperand(CallOp matmul, bool isLhs) {
  kernel::Contraction shape(matmul);
  Value buffer = isLhs ? shape.lhs.buffer : shape.rhs.buffer;
  Value input = kernel::inputBehind(buffer);
  auto producer = input && buffer.hasOneUse() ? input.getDefiningOp<CallOp>() : nullptr;
  if (producer && kernel::rowMajorStoreOf(producer) && widensCodes(producer) &&
      kernel::typicalValue(kernel::volumeOf(isLhs ? shape.columns : shape.rows)) <= maxReuse &&
      matmul.getInputs().size() + producer.getInputs().size() <= maxInputs &&
      kernel::mayNest(producer, matmul))
    kernel::nest(producer, matmul);
}

struct NestDequantizationPass
    : aten::ThrowingPass<impl::NestDequantizationBase<NestDequantizationPass>> {
  void runOrThrow() override {
    std::vector<CallOp> calls = kernel::kernelsOn(getOperation(), deviceName);
    for (CallOp matmul : llvm::make_filter_range(calls, kernel::hasContraction)) {
      nestOperand(matmul, /*isLhs=*/false);
      if (matmul.getOps<CallOp>().empty())
        nestOperand(matmul, /*isLhs=*/true);
    }
  }
};

} // namespace
} // namespace atenc::cuda
