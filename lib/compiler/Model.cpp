#include "dialects/aten/ops/Primitives.h"
#include "lib/compiler/ModelBuilder.h"
#include "lib/compiler/Source.h"
#include "lib/compiler/Tooling.h"
#include "lib/import/Text.h"
#include "runtime/base/Text.h"
#include "runtime/formats/Safetensors.h"
#include "runtime/program/Program.h"

namespace atenc {

using compiler::Source;

Result<Model> Model::load(const std::filesystem::path &path) {
  return loadEntries({{std::string(runtime::defaultEntryName), path}});
}

Result<Model> Model::loadEntries(const std::vector<EntryFile> &entries) {
  return guarded([&] {
    compiler::ModelBuilder builder(entries.size());
    for (const auto &[name, path] : entries)
      builder.addFile(name, path);
    return std::move(builder).finish();
  });
}

Result<Model> compiler::loadWithBlankWeights(const std::filesystem::path &path) {
  return guarded([&] {
    ModelBuilder builder(1);
    builder.addFile(std::string(runtime::defaultEntryName), path);
    builder.fillWithBlankWeights();
    return std::move(builder).finish();
  });
}

Result<Model> compiler::importGraph(std::string_view json, const Weights &weights) {
  return guarded([&] {
    ModelBuilder builder(1);
    builder.addGraph(std::string(runtime::defaultEntryName), json, weights);
    return std::move(builder).finish();
  });
}

bool compiler::hasOp(std::string_view name) { return aten::findSchema(name) != nullptr; }

std::string compiler::printModel(const Model &model) {
  const Source &source = Source::of(model);
  std::scoped_lock lock(source.mutex);
  std::string text;
  llvm::raw_string_ostream stream(text);
  source.module.get().print(stream, mlir::OpPrintingFlags().enableDebugInfo().assumeVerified());
  return text;
}

Status compiler::saveModel(const Model &model, const std::filesystem::path &path) {
  return guarded([&] {
    const Source &source = Source::of(model);
    std::filesystem::path weightsPath = runtime::weightsPathOf(path);
    if (weightsPath == path)
      fail(StatusCode::InvalidArgument, "expects a path for text, but ", path.string(),
           " is where its weights would go");
    std::string text = printModel(model);
    AtomicFile file(path);
    file.write(std::as_bytes(std::span(text)));
    // Write the file even if no weight has data, or a stale one would be loaded with this text.
    if (!importer::functionOf(*source.module).getOps<aten::WeightOp>().empty())
      importer::writeWeights(source.weights, weightsPath);
    file.commit();
  });
}

} // namespace atenc
