#include "lib/targets/cpu/arch/LibraryMath.h"

#include "lib/targets/cpu/arch/SystemLibraries.h"
#include "runtime/base/Error.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace atenc::cpu {

static LLVM::LLVMFuncOp declare(ModuleOp module, StringRef symbol, Type type, std::size_t arity) {
  if (auto declared = module.lookupSymbol<LLVM::LLVMFuncOp>(symbol))
    return declared;
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  auto function =
      LLVM::LLVMFuncOp::create(builder, module.getLoc(), symbol,
                               LLVM::LLVMFunctionType::get(type, SmallVector<Type>(arity, type)));
  // No kernel reads errno, so calls may be merged, hoisted and dropped.
  auto none = LLVM::ModRefInfo::NoModRef;
  function.setMemoryEffectsAttr(
      builder.getAttr<LLVM::MemoryEffectsAttr>(none, none, none, none, none, none));
  function.setNoUnwind(true);
  function.setWillReturn(true);
  return function;
}

static Value call(ImplicitLocOpBuilder &builder, StringRef symbol, ValueRange operands) {
  auto module = builder.getBlock()->getParentOp()->getParentOfType<ModuleOp>();
  LLVM::LLVMFuncOp function = declare(module, symbol, operands[0].getType(), operands.size());
  return LLVM::CallOp::create(builder, function, operands).getResult();
}

static Lanes callPerLane(StringRef symbol, ArrayRef<Lanes> operands) {
  ImplicitLocOpBuilder &builder = operands[0].builder();
  SmallVector<Value> results;
  for (std::int64_t lane = 0; lane < operands[0].size(); ++lane) {
    auto scalars = llvm::map_to_vector(operands, [&](Lanes operand) -> Value {
      return vector::ExtractOp::create(builder, operand.value(), lane);
    });
    results.push_back(call(builder, symbol, scalars));
  }
  return {builder, vector::FromElementsOp::create(builder, operands[0].type(), results)};
}

/// Computes the lanes from `first` to `first + count` with a function of `width` lanes. Lanes past
/// the end repeat the first ones, since other padding could send libmvec down a slow path.
static Lanes callInPieces(StringRef symbol, ArrayRef<Lanes> operands, std::int64_t width,
                          std::int64_t first, std::int64_t count) {
  ImplicitLocOpBuilder &builder = operands[0].builder();
  if (count <= width) {
    auto pieces = llvm::map_to_vector(
        operands, [&](Lanes operand) { return operand.slice(first, width).value(); });
    return {builder, call(builder, symbol, pieces)};
  }
  Lanes low = callInPieces(symbol, operands, width, first, count / 2);
  Lanes high = callInPieces(symbol, operands, width, first + (count / 2), count / 2);
  return {builder, vector::ShuffleOp::create(builder, low.value(), high.value(),
                                             llvm::to_vector(llvm::seq(count)))};
}

/// The letter by which the x86 vector function ABI names the registers of a size.
static char registerClass(std::int64_t bytes) {
  if (bytes == 64)
    return 'e';
  return bytes == 32 ? 'd' : 'b';
}

Lanes callLibrary(StringRef function, ArrayRef<Lanes> operands, const Processor &processor) {
  Lanes x = operands[0];
  std::string scalarSymbol = concat(function.str(), x.element().isF32() ? "f" : "");
  if (!isa<VectorType>(x.type())) {
    auto values = llvm::map_to_vector(operands, [](Lanes operand) { return operand.value(); });
    return {x.builder(), call(x.builder(), scalarSymbol, values)};
  }

  auto count = static_cast<std::int64_t>(llvm::PowerOf2Ceil(x.size()));
  std::int64_t laneBytes = x.element().getIntOrFloatBitWidth() / 8;
  std::int64_t bytes = std::clamp<std::int64_t>(count * laneBytes, 16, processor.registerBytes);
  std::int64_t width = bytes / laneBytes;
  std::string vectorSymbol = concat("_ZGV", registerClass(bytes), 'N', width,
                                    std::string(operands.size(), 'v'), '_', scalarSymbol);
  if (count == 1 || !hasVectorFunction(vectorSymbol))
    return callPerLane(scalarSymbol, operands);
  return callInPieces(vectorSymbol, operands, width, 0, count).slice(0, x.size());
}

} // namespace atenc::cpu
