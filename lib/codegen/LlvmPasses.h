#pragma once

#include <cstdint>
#include <shared_mutex>
#include <string>
#include <string_view>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

/// The final code generation steps, shared by the LLVM-based targets.
namespace atenc::codegen {

enum class CodeFormat : std::uint8_t { LlvmText, Assembly, Object };

/// Threads that run LLVM passes hold a shared lock. The linker holds an exclusive one, since it is
/// not reentrant and writes to global options that passes read.
std::shared_mutex &llvmMutex();

/// `pipeline` is in the syntax of `opt -passes`.
void runLlvmPasses(llvm::Module &module, llvm::TargetMachine &machine, std::string_view pipeline);

std::string emitCode(llvm::Module &module, llvm::TargetMachine &machine, CodeFormat format);

} // namespace atenc::codegen
