#pragma once

#include "dialects/aten/Scope.h"

/// Helpers shared by the device placement passes.
namespace atenc::aten {

/// Runs `body` on each aten op in `function`, in order, and reports its errors. Refuses in-place
/// ops before functionalization, because a tensor copied to another device would miss the write.
mlir::LogicalResult forEachOp(mlir::func::FuncOp function,
                              llvm::function_ref<void(mlir::Operation *)> body);

/// The positions of the operands that PyTorch lets stay on the CPU, if the op runs on a device.
llvm::SmallVector<std::size_t> operandsLeftOnHost(const Arguments &arguments);

/// Sets the parameter of `op` that names a device, if it has one.
void setDeviceParameter(mlir::Operation *op, llvm::StringRef device);
/// Infers the result types of `op` again from its operands, and sets them.
void inferAgain(mlir::Operation *op);

/// Copies host tensors to devices, at most once per tensor and device.
class Mover {
public:
  explicit Mover(mlir::func::FuncOp function) : state_(function) {}

  /// Copies `value` to `device` right after its definition. A constant is rebuilt there instead.
  mlir::Value move(mlir::Value value, llvm::StringRef device, mlir::Operation *user);
  /// Erases the host constants that were rebuilt on a device and have no users left.
  void eraseUnusedConstants();

private:
  mlir::Value rebuild(mlir::Operation *constant, llvm::StringRef device, mlir::Operation *user);

  FunctionState state_;
  llvm::DenseMap<std::pair<mlir::Value, mlir::StringAttr>, mlir::Value> moved_;
  llvm::SetVector<mlir::Operation *> rebuilt_;
};

} // namespace atenc::aten
