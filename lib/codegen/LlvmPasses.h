#pragma once

#include <cstdint>
#include <shared_mutex>
#include <string>
#include <string_view>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

/// The last steps of each target whose code LLVM generates.
namespace atenc::codegen {

enum class CodeFormat : std::uint8_t { LlvmText, Assembly, Object };

/// Shared by the threads that run LLVM's passes. The linker takes it for itself, since it is not
/// reentrant and writes to the options that passes read.
std::shared_mutex &llvmMutex();

/// `pipeline` is in the syntax of `opt -passes`.
void runLlvmPasses(llvm::Module &module, llvm::TargetMachine &machine, std::string_view pipeline);

std::string emitCode(llvm::Module &module, llvm::TargetMachine &machine, CodeFormat format);

} // namespace atenc::codegen
