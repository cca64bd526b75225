#include "lib/compiler/ModelBuilder.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/compiler/Source.h"
#include "lib/import/Errors.h"
#include "lib/import/Import.h"
#include "lib/import/ModelFile.h"
#include "lib/import/Text.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Safepoints.h"
#include "runtime/formats/Safetensors.h"

using namespace mlir;

namespace atenc::compiler {
namespace {

using Names = std::vector<std::string>;

Names namesOf(aten::WeightOp weight) {
  Names names = aten::Codec<Names>::read(weight->getAttr(aten::attr::tied)).value_or(Names());
  names.insert(names.begin(), weight.getKey());
  return names;
}

bool areEqual(const Tensor &lhs, const Tensor &rhs) {
  if (lhs.dtype() != rhs.dtype() || lhs.shape() != rhs.shape())
    return false;
  if (lhs.data() == rhs.data() && lhs.strides() == rhs.strides())
    return true;
  Tensor left = orThrow(lhs.contiguous()), right = orThrow(rhs.contiguous());
  return left.numel() == 0 ||
         std::memcmp(left.data(), right.data(), runtime::memoryOf(left).size()) == 0;
}

} // namespace

/// Puts the entries' functions in one module, in which a weight has the same key in all of them.
class ModelBuilder::Linker {
public:
  explicit Linker(size_t entries) : isShared_(entries > 1) {
    if (entries == 0)
      fail(StatusCode::InvalidArgument, "expects at least one entry");
  }

  const std::shared_ptr<Source> &source() const { return source_; }

  void import(Source::Entry entry, const importer::ExportedProgram &program,
              const importer::FindWeight &find) {
    OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(source_->context.get()));
    Weights weights = importer::importProgram(program, find, *module, isShared_);
    link(std::move(entry), *module, weights);
  }

  /// Drops each copy of a known weight at once, so that the model is never in memory twice.
  void import(Source::Entry entry, importer::Archive &archive) {
    llvm::StringMap<Tensor> byIdentity;
    auto find = [&](std::string_view name, bool mayRead) -> std::optional<Tensor> {
      std::string identity = archive.identityOf(name);
      if (auto tied = byIdentity.find(identity); tied != byIdentity.end())
        return tied->second;
      std::optional<Tensor> data = mayRead ? archive.weight(name) : std::nullopt;
      if (!data)
        return std::nullopt;
      std::optional<Tensor> known = dataOf(name);
      bool isCopy = known && data->strides() == known->strides() && areEqual(*data, *known);
      return byIdentity.try_emplace(identity, isCopy ? *known : *data).first->second;
    };
    import(std::move(entry), archive.program(), find);
  }

  /// Takes the function out of `module`.
  void link(Source::Entry entry, ModuleOp module, const Weights &weights) {
    if (entry.name.empty())
      fail(StatusCode::InvalidArgument, "expects a name for each entry, but one is empty");
    if (llvm::is_contained(llvm::map_range(source_->entries, std::mem_fn(&Source::Entry::name)),
                           entry.name))
      fail(StatusCode::InvalidArgument, "two entries are named '", entry.name, "'");
    func::FuncOp function = importer::functionOf(module);
    for (auto weight : function.getOps<aten::WeightOp>()) {
      auto found = weights.find(weight.getKey());
      share(weight, found == weights.end() ? nullptr : &found->second, entry.name);
    }
    if (!source_->entries.empty())
      function.setName(concat("entry_", source_->entries.size()));
    function->remove();
    source_->module->push_back(function);
    source_->entries.push_back(std::move(entry));
  }

private:
  struct Owner {
    aten::WeightOp weight;
    std::string entry;
  };

  std::optional<Tensor> dataOf(std::string_view name) {
    auto owner = owners_.find(name);
    auto data = owner == owners_.end() ? source_->weights.end()
                                       : source_->weights.find(owner->second.weight.getKey());
    return data == source_->weights.end() ? std::nullopt : std::optional(data->second);
  }

  void share(aten::WeightOp weight, const Tensor *data, const std::string &entry) {
    MLIRContext *context = weight.getContext();
    Names names = namesOf(weight);
    if (!llvm::all_of(names, aten::isNamedByExport))
      llvm::erase_if(names, aten::isNamedByExport);
    else if (isShared_)
      names = {concat(entry, "/", names.front())};
    auto known = llvm::find_if(names, [&](auto &name) { return owners_.contains(name); });
    Owner owner = known == names.end() ? Owner{weight, entry} : owners_.find(*known)->second;
    if (owner.entry != entry)
      expectSame(*known, owner, weight, data, entry);
    std::string key = owner.weight == weight ? names.front() : owner.weight.getKey();
    weight.setKeyAttr(aten::encode(context, key));
    if (data)
      source_->weights.emplace(key, *data);
    for (const std::string &name : names)
      owners_.try_emplace(name, owner);
    if (llvm::erase(names, key); names.empty())
      weight->removeAttr(aten::attr::tied);
    else
      weight->setAttr(aten::attr::tied, aten::encode(context, names));
  }

  void expectSame(const std::string &name, Owner owner, aten::WeightOp weight, const Tensor *data,
                  const std::string &entry) {
    auto refuse = [&](const auto &...difference) {
      fail(StatusCode::InvalidArgument, "the entries '", owner.entry, "' and '", entry, "' share '",
           name, "' by its name, but ", difference...);
    };
    if (owner.weight.getType() != weight.getType())
      refuse("it is ", aten::describe(owner.weight.getType()), " in one and ",
             aten::describe(weight.getType()), " in the other");
    if (owner.weight.getStride() != weight.getStride())
      refuse("its strides differ");
    if (std::optional<Tensor> known = dataOf(name); known && data && !areEqual(*known, *data))
      refuse("its values differ");
  }

  bool isShared_;
  std::shared_ptr<Source> source_ = std::make_shared<Source>();
  /// For each name of a weight, the first op that had it.
  llvm::StringMap<Owner> owners_;
};

ModelBuilder::ModelBuilder(size_t entries) {
  runtime::DelayFork delay;
  linker_ = std::make_unique<Linker>(entries);
}

ModelBuilder::~ModelBuilder() = default;

void ModelBuilder::addFile(const std::string &entry, const std::filesystem::path &path) {
  importer::ModelFile file(path);
  runtime::DelayFork delay;
  if (file.isText) {
    OwningOpRef<ModuleOp> module =
        importer::parseText(file.content, path, linker_->source()->context.get());
    return linker_->link({entry}, *module,
                         importer::readWeights(*module, runtime::weightsPathOf(path)));
  }
  importer::Archive archive = importer::inContext([&] { return path.string(); },
                                                  [&] { return importer::Archive(file.content); });
  linker_->import({entry}, archive);
  linker_->source()->entries.back().exampleInputs = archive.exampleInputs();
}

void ModelBuilder::addGraph(const std::string &entry, std::string_view json,
                            const Weights &weights) {
  runtime::DelayFork delay;
  linker_->import({entry}, importer::ExportedProgram(json), [&](std::string_view name, bool) {
    auto found = weights.find(name);
    return found == weights.end() ? std::nullopt : std::optional(found->second);
  });
}

void ModelBuilder::fillWithBlankWeights() {
  Source *source = linker_->source().get();
  for (auto function : source->module->getOps<func::FuncOp>()) {
    for (auto weight : function.getOps<aten::WeightOp>()) {
      if (source->weights.contains(weight.getKey()))
        continue;
      source->hasBlankWeights = true;
      if (!isFloat(realDType(weight.getDtype())))
        weight->setAttr(aten::attr::blank, mlir::UnitAttr::get(weight.getContext()));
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
  }
}

Model ModelBuilder::finish() && { return Source::intoModel(std::exchange(linker_, {})->source()); }

} // namespace atenc::compiler
