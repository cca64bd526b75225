#pragma once

#include "atenc/Compiler.h"

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace atenc::runtime {
struct Program;
}

/// What the command line and the Python extension need beyond the public API. No MLIR type appears.
namespace atenc::compiler {

/// A model of one entry, as `ModelBuilder::addGraph` takes it.
Result<Model> importGraph(std::string_view json,
                          const std::map<std::string, Tensor, std::less<>> &weights = {});

/// As `atenc::compile`, but `beforeLoading` may move the program's constants. It may throw `Error`.
Result<Executable> compileAndThen(Model model, const CompileOptions &options,
                                  const std::function<void(runtime::Program &)> &beforeLoading);

/// For a program's `main`: makes a failed allocation print a message and exit with status 1, where
/// LLVM would abort.
void exitWhenOutOfMemory();

/// As `Model::load`, but a weight that has no data gets uninitialised memory, which is enough for
/// `Profile::estimateOnly`.
Result<Model> loadWithBlankWeights(const std::filesystem::path &path);

/// Whether the `aten` dialect has an op for a name such as `aten.add.Tensor`, in some form.
bool hasOp(std::string_view name);

/// The model as `aten` dialect text, as it was exported.
std::string printModel(const Model &model);

/// Writes `printModel`'s text to `path`, and any weights beside it in a `.safetensors` file.
Status saveModel(const Model &model, const std::filesystem::path &path);

/// A report on a `.pt2` or `.mlir`: its signature, its ops and all that atenc lacks. It reads no
/// weights, and succeeds on a model that cannot be compiled.
Result<std::string> inspectModel(const std::filesystem::path &path);

/// By PyTorch's name for it.
Result<MatmulPrecision> matmulPrecisionNamed(std::string_view name);

/// The passes that `CompileOptions::disabledPasses` may name.
std::vector<std::string> optionalPasses();

/// The text of one stage of compilation: aten, kernels, llvm, asm or ptx. The stage `graph` is
/// a drawing of the kernels, in Graphviz's DOT language.
Result<std::string> emitStage(const Model &model, std::string_view stage,
                              const CompileOptions &options);

} // namespace atenc::compiler
