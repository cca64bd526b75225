#pragma once

#include "lib/codegen/Code.h"
#include "lib/targets/cpu/arch/Processor.h"

namespace atenc::cpu {

/// The instructions that multiply vectors and add the products: for narrow integers, neighbouring
/// ones.
class DotProducts {
public:
  DotProducts(codegen::Code &code, const Processor &processor)
      : code_(code), processor_(processor) {}

  /// `sums + lhs * rhs`, lane by lane, fused where the processor can.
  mlir::Value multiplyAdd(mlir::Value sums, mlir::Value lhs, mlir::Value rhs);
  /// Of i16 by i16, in twos, as i32.
  mlir::Value ofWords(mlir::Value lhs, mlir::Value rhs);
  /// Of u8 by i8, in twos, as i16. A sum that does not fit saturates. Needs SSSE3.
  mlir::Value ofBytes(mlir::Value lhs, mlir::Value rhs);
  /// Adds those of u8 by i8, in fours, to `sums` of i32. It is exact, but slow without VNNI.
  mlir::Value addQuads(mlir::Value sums, mlir::Value lhs, mlir::Value rhs);

  /// Keeps LLVM from moving or regrouping the arithmetic up to `sums`, after which it would spill.
  mlir::Value inOrder(mlir::Value sums);

  /// The same bits as a vector of integers of another width.
  mlir::Value asLanesOf(unsigned bits, mlir::Value vector);

private:
  /// `names` are those of one intrinsic for 16, 32 and 64 bytes. Halves vectors that are wider than
  /// a register.
  mlir::Value call(const std::array<llvm::StringRef, 3> &names, unsigned resultBits,
                   llvm::ArrayRef<mlir::Value> operands);

  codegen::Code &code_;
  const Processor &processor_;
};

} // namespace atenc::cpu
