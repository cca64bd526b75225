#include "lib/targets/cpu/transforms/MatmulShape.h"

#include "dialects/aten/Expr.h"
#include "lib/codegen/Code.h"
#include "lib/targets/cpu/transforms/Dependence.h"

using namespace mlir;
using atenc::kernel::Loop;

namespace atenc::cpu {

MatmulShape::MatmulShape(kernel::CallOp call, const Processor &processor)
    : contract(*call.getOps<kernel::ContractOp>().begin()),
      byRows{0, contract.getLhs(), contract.getLhsIndex()},
      byPanels{1, contract.getRhs(), contract.getRhsIndex()}, batch(call.getDomain()),
      depth(contract.getLoops().front()),
      // Two vectors a row, and as many rows as leave registers for the operands.
      tileRows(processor.vectorRegisters >= 32 ? 12 : 6),
      lanes(processor.vectorBytes /
            std::max<int64_t>(lowering::Code::bytesOf(contract.getType()), 4)) {
  panelColumns = std::max<int64_t>(2 * lanes, 8);
  if (panelColumns > 2 * lanes)
    tileRows /= 2;

  auto belongsTo = [&](const Loop &loop, const Operand &own, const Operand &other) {
    std::optional<SymInt> stride = own.index.strideOf(loop.name);
    return stride && *stride != 0 && !kernel::usesAnyOf(*stride, call.getDomain()) &&
           !other.index.dependsOn(loop.name);
  };
  auto take = [&](Loop &part, auto score) {
    auto best = llvm::max_element(
        batch, [&](const Loop &lhs, const Loop &rhs) { return score(lhs) < score(rhs); });
    if (best != batch.end() && score(*best) > 0) {
      part = *best;
      batch.erase(best);
    }
  };

  auto interleaved = contract->getAttrOfType<StringAttr>(interleavedRowsAttr);
  if (interleaved) {
    isInterleaved = true;
    take(row, [&](const Loop &loop) { return loop.name == interleaved.getValue(); });
    if (contract.getRhsIndex().dependsOn(row.name))
      std::swap(byRows, byPanels);
  }

  if (auto packed = contract->getAttrOfType<StringAttr>(packedAttr)) {
    isPacked = true;
    take(column, [&](const Loop &loop) { return loop.name == packed.getValue(); });
    if (byRows.index.dependsOn(column.name))
      std::swap(byRows, byPanels);
  } else {
    Dependence dependence(call);
    take(column, [&](const Loop &loop) -> int64_t {
      if (!belongsTo(loop, byPanels, byRows) && !belongsTo(loop, byRows, byPanels))
        return 0;
      // Up to a panel, more columns mean fuller vectors; beyond that, contiguous stores decide.
      bool isContiguous = llvm::any_of(call.getOps<kernel::StoreOp>(), [&](kernel::StoreOp store) {
        return dependence.strideOf(store.getIndex(), loop.name) == SymInt(1);
      });
      return std::min(kernel::typicalValue(loop.extent), panelColumns) * (isContiguous ? 3 : 1);
    });
    if (belongsTo(column, byRows, byPanels))
      std::swap(byRows, byPanels);
  }
  if (!interleaved)
    take(row, [&](const Loop &loop) {
      return belongsTo(loop, byRows, byPanels) ? kernel::typicalValue(loop.extent) : 0;
    });

  hasPairedRows = processor.multipliesPairs && byRows.element().isBF16() &&
                  byPanels.element().isBF16() && mod(depth.extent, 2) == 0 &&
                  byRows.strideOf(depth) == 1;
  isPaired =
      hasPairedRows &&
      (isPacked || (byPanels.strideOf(depth) == 1 && mod(byPanels.strideOf(column), 2) == 0));
}

aten::WeightOp MatmulShape::panelWeight() {
  ValueRange inputs = contract.getParentOp().getInputs();
  unsigned input = cast<BlockArgument>(byPanels.buffer).getArgNumber();
  auto weight = input < inputs.size() ? inputs[input].getDefiningOp<aten::WeightOp>() : nullptr;
  return weight && !kernel::isWritten(weight) ? weight : nullptr;
}

void MatmulShape::replaceOperand(const Operand &operand, Value tensor, const SymInt &index) {
  kernel::CallOp call = contract.getParentOp();
  MLIRContext *context = call.getContext();
  aten::Expr dense(tensor);
  call.getInputsMutable().append(tensor);
  auto type = kernel::BufferType::get(context, kernel::elementTypeOf(dense.dtype(), context),
                                      dense.numel());
  contract->setOperand(operand.position, call.getBody()->insertArgument(call.getInputs().size() - 1,
                                                                        type, call.getLoc()));
  contract->setAttr(operand.position ? "rhs_index" : "lhs_index", aten::encode(context, index));
  kernel::dropUnusedInputs(call);
}

} // namespace atenc::cpu
