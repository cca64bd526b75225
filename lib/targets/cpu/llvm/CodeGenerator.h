#pragma once

#include "lib/targets/cpu/llvm/Machine.h"

#include "mlir/IR/BuiltinOps.h"

#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace atenc::cpu {

enum class CodeFormat : std::uint8_t { LlvmText, Assembly, Object };

/// Shared by the threads that run LLVM's passes. The linker takes it for itself, since it is not
/// reentrant and writes to the options that passes read.
std::shared_mutex &llvmMutex();

/// Compiles one module after another, on one thread. Reusing it saves building LLVM's tables.
class CodeGenerator {
public:
  explicit CodeGenerator(const Machine &machine);
  ~CodeGenerator();

  /// Consumes the module. On failure it emits a diagnostic and returns nothing.
  std::optional<std::string> compile(mlir::ModuleOp module, CodeFormat format);

private:
  mlir::LogicalResult lower(mlir::ModuleOp module) const;
  void configure(llvm::Module &module) const;
  void optimize(llvm::Module &module) const;
  std::string emit(llvm::Module &module, CodeFormat format) const;

  const Machine &machine_;
  std::unique_ptr<llvm::TargetMachine> target_;
};

} // namespace atenc::cpu
