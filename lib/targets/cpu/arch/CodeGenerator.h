#pragma once

#include "lib/codegen/LlvmPasses.h"
#include "lib/targets/cpu/arch/Processor.h"

#include "mlir/IR/BuiltinOps.h"

#include <memory>
#include <optional>
#include <string>

namespace atenc::cpu {

using codegen::CodeFormat;

/// Compiles modules one at a time, on one thread. Reuse it to avoid rebuilding LLVM's tables.
class CodeGenerator {
public:
  explicit CodeGenerator(const Processor &processor);
  ~CodeGenerator();

  /// `module` is in the `llvm` dialect. On failure it emits a diagnostic and returns nothing.
  std::optional<std::string> compile(mlir::ModuleOp module, CodeFormat format);

private:
  void configure(llvm::Module &module) const;

  const Processor &processor_;
  std::unique_ptr<llvm::TargetMachine> target_;
};

} // namespace atenc::cpu
