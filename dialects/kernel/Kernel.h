#pragma once

#include "dialects/aten/Attributes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace atenc::kernel {

/// Expressions in a loop's body refer to its index by name.
struct Loop {
  std::string name;
  SymInt extent;

  SymInt index() const { return SymInt::index(name, extent); }
  friend bool operator==(const Loop &, const Loop &) = default;
};
using Loops = std::vector<Loop>;

/// The total iteration count of the loop nest.
SymInt volumeOf(const Loops &loops);
Shape extentsOf(const Loops &loops);
/// The linearised index of the current iteration, in row-major order.
SymInt positionIn(const Loops &loops);
/// `loops`, with the one at `position` moved to the end.
Loops withLast(Loops loops, std::size_t position);
/// Those of `loops` on which any of `index` depends.
Loops loopsUsedBy(const Shape &index, const Loops &loops);
inline bool usesAnyOf(const SymInt &expression, const Loops &loops) {
  return !loopsUsedBy({expression}, loops).empty();
}

/// On a function whose memory is planned: the size of its arena.
inline constexpr llvm::StringLiteral arenaBytesAttr = "kernel.arena_bytes";

/// On a call or a launch that may run at the same time as the next one.
inline constexpr llvm::StringLiteral runsWithNextAttr = "kernel.runs_with_next";

/// Targets record each scheduling decision as an attribute of their dialect, keyed by the
/// attribute's own name, as in `cpu.packed = #cpu.packed<columns = "i1">`. Null if `op` has no such
/// attribute.
template <typename Decision>
Decision decisionOn(mlir::Operation *op) {
  return op->getAttrOfType<Decision>(Decision::name);
}
template <typename Decision>
void decide(mlir::Operation *op, Decision decision) {
  op->setAttr(Decision::name, decision);
}

/// Adapts `parse` to the form that ODS expects of an attribute parameter's parser.
template <typename Value>
mlir::FailureOr<Value> parseParameter(mlir::AsmParser &parser,
                                      mlir::ParseResult (*parse)(mlir::AsmParser &, Value &)) {
  Value value;
  if (parse(parser, value))
    return mlir::failure();
  return value;
}

/// The element type of `dtype` in a kernel. Integers are signless; the ops carry the signedness.
mlir::Type elementTypeOf(DType dtype, mlir::MLIRContext *context);

/// A guess at a size, for choices that affect only speed or memory.
std::int64_t typicalValue(const SymInt &size);

} // namespace atenc::kernel

namespace atenc::aten {
template <>
std::optional<kernel::Loop> Codec<kernel::Loop>::read(mlir::Attribute attribute);
template <>
mlir::Attribute Codec<kernel::Loop>::write(mlir::MLIRContext *context, const kernel::Loop &value);
} // namespace atenc::aten

#include "dialects/kernel/Dialect.h.inc"
#include "dialects/kernel/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/Attrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/Types.h.inc"
#define GET_OP_CLASSES
#include "dialects/kernel/Ops.h.inc"

namespace atenc::kernel {

SymInt indexInto(ContractOp contract, unsigned operand);

/// Visits each index expression in and under `op`, and replaces it with what `update` returns.
void updateExpressions(mlir::Operation *op, llvm::function_ref<SymInt(const SymInt &)> update);
std::vector<SymInt> expressionsIn(mlir::Operation *op);

/// The size symbols whose values the kernel needs at launch, ordered by name.
std::vector<SymInt> sizesUsedBy(CallOp call);

void dropUnusedInputs(CallOp call);

/// The device whose memory holds a tensor or a number. A call runs on the device of its result.
llvm::StringRef deviceOf(mlir::Value value);
/// The calls in and under `op` that run on `device`.
std::vector<CallOp> kernelsOn(mlir::Operation *op, llvm::StringRef device);
/// The positions of the inputs that are host scalars, which a device kernel takes by value.
llvm::SmallVector<unsigned> hostInputsOf(CallOp call);

/// Whether a call or a launch writes into `tensor`, here or in another entry of the program.
bool isWritten(mlir::Value tensor);

/// The call's checks, in order. A failure identifies its check by 1-based position in this list.
llvm::SmallVector<CheckOp> checksOf(CallOp call);
std::int64_t numberOf(CheckOp check);

/// Equal for two calls that can share their code. It leaves out operands, locations and messages.
std::string codeKeyOf(CallOp call);

} // namespace atenc::kernel
