#pragma once

#include "dialects/aten/Scope.h"

/// What the passes that choose devices share.
namespace atenc::aten {

/// Runs `body` on each op of the dialect in `function`, in order, and reports its errors. Refuses a
/// function that still writes, because a move is a copy and would not see the write.
mlir::LogicalResult forEachOp(mlir::func::FuncOp function,
                              llvm::function_ref<void(mlir::Operation *)> body);

/// The positions of the operands that PyTorch lets stay on the CPU, if the op runs on a device.
llvm::SmallVector<std::size_t> operandsLeftOnHost(const Arguments &arguments);

/// Sets the parameter of `op` that names a device, if it has one.
void setDeviceParameter(mlir::Operation *op, llvm::StringRef device);
/// Gives the results of `op` the types that follow from its operands.
void inferAgain(mlir::Operation *op);

/// Brings host tensors to devices, each once.
class Mover {
public:
  explicit Mover(mlir::func::FuncOp function) : state_(function) {}

  /// A copy of `value`, made right after it; or for a constant, the same constant on `device`.
  mlir::Value move(mlir::Value value, llvm::StringRef device, mlir::Operation *user);
  /// Erases the host's constants that nothing needs any more.
  void eraseUnusedConstants();

private:
  mlir::Value rebuild(mlir::Operation *constant, llvm::StringRef device, mlir::Operation *user);

  FunctionState state_;
  llvm::DenseMap<std::pair<mlir::Value, mlir::StringAttr>, mlir::Value> moved_;
  llvm::SetVector<mlir::Operation *> rebuilt_;
};

} // namespace atenc::aten
