#pragma once

#include "dialects/aten/ops/Primitives.h"
#include "dialects/kernel/Kernel.h"
#include "lib/compiler/Source.h"
#include "lib/targets/cpu/arch/Processor.h"

namespace atenc::cpu {

/// On a contraction with a packed operand: the name of the loop over its columns.
inline constexpr llvm::StringLiteral packedAttr = "cpu.packed_columns";
/// On a contraction with an interleaved operand: the name of the loop over its rows.
inline constexpr llvm::StringLiteral interleavedRowsAttr = "cpu.interleaved_rows";
/// On the call that gives that operand. Its body stores a row-major matrix, whose rows this many of
/// its outer loops count; the result holds each tile of this many rows transposed.
inline constexpr llvm::StringLiteral rowLoopsAttr = "cpu.row_loops", tileRowsAttr = "cpu.tile_rows";

/// The panels that a thread takes together.
inline constexpr std::int64_t maxGroupPanels = 8;

inline bool isMatmul(kernel::CallOp call) { return !call.getOps<kernel::ContractOp>().empty(); }

/// A contraction as a batch of matrix products. A tile of the result stays in registers while
/// scalars of one operand, by rows, are multiplied with vectors of the other, by panels of columns.
/// Either operand may take either part, so that the vectors run along the result's memory.
struct MatmulShape {
  MatmulShape(kernel::CallOp call, const Processor &processor);

  struct Operand {
    /// Of the contraction.
    unsigned position = 0;
    mlir::Value buffer;
    SymInt index;

    mlir::Type element() const {
      return llvm::cast<kernel::BufferType>(buffer.getType()).getElementType();
    }
    SymInt strideOf(const kernel::Loop &loop) const {
      return index.strideOf(loop.name).value_or(0);
    }
  };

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
};

/// Interleaves the rows of each contraction that is large enough to gain by it.
void interleaveRows(mlir::func::FuncOp function, const Processor &processor);

/// Gives each contraction whose panels come from a constant weight a packed copy of that weight.
void packWeights(mlir::func::FuncOp function, compiler::Weights &weights,
                 const Processor &processor);

} // namespace atenc::cpu
