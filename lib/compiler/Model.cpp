#include "dialects/aten/ops/Primitives.h"
#include "lib/compiler/Source.h"
#include "lib/compiler/Tooling.h"
#include "lib/import/Errors.h"
#include "lib/import/Import.h"
#include "lib/import/ModelFile.h"
#include "lib/import/Text.h"
#include "runtime/base/Safepoints.h"
#include "runtime/base/Text.h"
#include "runtime/formats/Safetensors.h"

namespace atenc {

using compiler::Source;

static std::shared_ptr<Source> readSource(const std::filesystem::path &path) {
  importer::ModelFile file(path);
  runtime::DelayFork delay;
  auto source = std::make_shared<Source>();
  if (file.isText) {
    source->module = importer::parseText(file.content, path, source->context.get());
    source->weights = importer::readWeights(*source->module, runtime::weightsPathOf(path));
  } else {
    importer::Archive archive = importer::inContext(
        [&] { return path.string(); }, [&] { return importer::Archive(file.content); });
    source->weights = importer::importProgram(archive.program(), &archive, *source->module);
    source->exampleInputs = archive.exampleInputs();
  }
  return source;
}

Result<Model> Model::load(const std::filesystem::path &path) {
  return guarded([&] { return Source::intoModel(readSource(path)); });
}

Result<Model> compiler::loadWithBlankWeights(const std::filesystem::path &path) {
  return guarded([&] {
    std::shared_ptr<Source> source = readSource(path);
    for (auto weight : importer::functionOf(*source->module).getOps<aten::WeightOp>()) {
      if (source->weights.contains(weight.getKey()))
        continue;
      auto numbersOf = [](const Shape &sizes) {
        auto numbers = llvm::map_range(sizes, std::mem_fn(&SymInt::offset));
        return std::vector<int64_t>(numbers.begin(), numbers.end());
      };
      Shape sizes = weight.getSize(), strides = weight.getStride().value_or(rowMajorStrides(sizes));
      Tensor memory = orThrow(Tensor::empty(weight.getDtype(), {spanOf(sizes, strides).offset()}));
      source->weights.emplace(weight.getKey(),
                              orThrow(Tensor::view(memory.data(), memory.dtype(), numbersOf(sizes),
                                                   numbersOf(strides), memory.owner())));
    }
    return Source::intoModel(std::move(source));
  });
}

Result<Model> compiler::importGraph(std::string_view json, const Weights &weights) {
  auto find = [&](std::string_view key, bool) {
    auto found = weights.find(key);
    return found == weights.end() ? std::nullopt : std::optional(found->second);
  };
  return guarded([&] {
    runtime::DelayFork delay;
    auto source = std::make_shared<Source>();
    source->weights =
        importer::importProgram(importer::ExportedProgram(json), find, *source->module);
    return Source::intoModel(std::move(source));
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
