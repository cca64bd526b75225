#pragma once

#include "atenc/Compiler.h"

#include <string>
#include <string_view>
#include <vector>

/// What the command line and the Python extension need beyond the public API. No MLIR type appears.
namespace atenc::compiler {

/// A model from the JSON of an archive's `models/model.json`, which may name no weights.
Result<Model> importGraph(std::string_view json);

/// As `Model::load`, but a weight that has no data gets memory without values, which is enough for
/// `Profile::estimateOnly`.
Result<Model> loadWithBlankWeights(const std::filesystem::path &path);

/// Whether the `aten` dialect has an op for a name such as `aten.add.Tensor`, in some form.
bool hasOp(std::string_view name);

/// The model as `aten` dialect text, as it was exported.
std::string printModel(const Model &model);

/// Writes that text to `path`, and any weights beside it with the extension `.safetensors`.
Status saveModel(const Model &model, const std::filesystem::path &path);

/// A report on a `.pt2` or `.mlir`: its signature, its ops and all that atenc lacks. It reads no
/// weights, and succeeds on a model that cannot be compiled.
Result<std::string> inspectModel(const std::filesystem::path &path);

/// The passes that `CompileOptions::disabledPasses` may name.
std::vector<std::string> optionalPasses();

/// The text of one stage of compilation: aten, kernels, llvm, asm or ptx. The stage `graph` is
/// a drawing of the kernels, in Graphviz's DOT language.
Result<std::string> emitStage(const Model &model, std::string_view stage,
                              const CompileOptions &options);

} // namespace atenc::compiler
