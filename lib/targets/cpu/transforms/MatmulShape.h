#pragma once

#include "dialects/aten/ops/Primitives.h"
#include "dialects/cpu/Cpu.h"
#include "dialects/kernel/analysis/Contraction.h"
#include "lib/targets/cpu/arch/Processor.h"

namespace atenc::cpu {

/// The panels that a thread takes together.
inline constexpr std::int64_t maxGroupPanels = 8;

/// A contraction as a batch of matrix products. A tile of the result stays in registers while
/// scalars of one operand, by rows, are multiplied with vectors of the other, by panels of columns.
/// Either operand may take either part, so that the vectors run along the result's memory.
struct MatmulShape {
  /// Follows the contraction's `TileAttr`. Without one, it chooses as `cpu-tile-matmuls` would.
  /// Throws `Error` for a tile that the processor cannot run.
  MatmulShape(kernel::CallOp call, const Processor &processor);

  struct Operand : kernel::Access {
    /// 0 for the contraction's left operand, and 1 for its right.
    unsigned number = 0;

    SymInt stepOf(const kernel::Loop &loop) const {
      return position.strideOf(loop.name).value_or(0);
    }
  };

  TileAttr tile();
  /// The weight that the panels come from, if no run changes it.
  aten::WeightOp panelWeight();
  /// The call in the body that gives the rows, if there is one.
  kernel::CallOp rowProducer() const { return byRows.buffer.getDefiningOp<kernel::CallOp>(); }
  /// Makes the contraction read `index` of the dense `tensor` in place of `operand`.
  void replaceOperand(const Operand &operand, mlir::Value tensor, const SymInt &index);

  kernel::ContractOp contract;
  Operand byRows, byPanels;
  kernel::Loops batch;
  /// A loop that the kernel lacks has extent 1.
  kernel::Loop row{"row", 1}, column{"column", 1}, depth;
  std::int64_t tileRows = 0, panelColumns = 0, lanes = 0;
  /// Whether `byPanels` already lies in memory panel by panel, each row-major and padded with 0.
  bool isPacked = false;
  /// Whether `byRows` lies in memory tile by tile, each transposed, and the last padded.
  bool isInterleaved = false;
  /// Whether the rows are of bf16 that the machine could take two steps at a time.
  bool hasPairedRows = false;
  /// Whether it does so. In a panel, each column's two elements for those steps are neighbours.
  bool isPaired = false;

private:
  /// Moves the loop of the batch with the highest positive score, if there is one, to `part`.
  void take(kernel::Loop &part, llvm::function_ref<std::int64_t(const kernel::Loop &)> score);
  void take(kernel::Loop &part, llvm::StringRef name);
  void chooseLoops(kernel::Contraction &matmul);
  void chooseTile(const Processor &processor);
  void follow(TileAttr tile, kernel::Contraction &matmul);
};

} // namespace atenc::cpu
