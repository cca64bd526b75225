#include "lib/targets/cpu/llvm/CachedCode.h"

#include "dialects/cpu/Cpu.h"
#include "runtime/base/Error.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ObjCopy/CommonConfig.h"
#include "llvm/ObjCopy/ELF/ELFConfig.h"
#include "llvm/ObjCopy/ELF/ELFObjcopy.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>

using namespace mlir;

namespace atenc::cpu {
namespace {

std::string buildIdIn(const char *notes, size_t bytes, size_t alignment) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
    const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(notes + at);
    size_t name = at + sizeof note, id = llvm::alignTo(name + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && StringRef(notes + name) == "GNU")
      return llvm::toHex(StringRef(notes + id, note.n_descsz));
    at = llvm::alignTo(id + note.n_descsz, alignment);
  }
  return "";
}

/// The linker's hash of the program or library that holds `function`; empty if it has none. It is
/// read from memory, because the file may have been rebuilt since.
template <typename Function>
std::string buildIdOf(Function *function) {
  struct Search {
    uintptr_t address;
    std::string id;
  } search{reinterpret_cast<uintptr_t>(function)};
  dl_iterate_phdr(
      [](dl_phdr_info *binary, size_t, void *data) {
        auto &search = *static_cast<Search *>(data);
        ArrayRef segments(binary->dlpi_phdr, binary->dlpi_phnum);
        if (llvm::none_of(segments, [&](const auto &segment) {
              return search.address - (binary->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
            }))
          return 0;
        for (const auto &segment : segments)
          if (segment.p_type == PT_NOTE)
            search.id += buildIdIn( // NOLINTNEXTLINE(performance-no-int-to-ptr)
                reinterpret_cast<const char *>(binary->dlpi_addr + segment.p_vaddr),
                segment.p_memsz, std::max<size_t>(segment.p_align, 4));
        return 1;
      },
      &search);
  return search.id;
}

/// Identifies the builds of atenc, LLVM and MLIR. Empty if atenc itself has no build ID.
const std::string &compilerIdentity() {
  static const std::string identity = [] {
    std::string own = buildIdOf(buildIdIn);
    return own.empty() ? own
                       : concat(own, " LLVM ", LLVM_VERSION_STRING, " ",
                                buildIdOf(llvm::sys::getProcessTriple), " ",
                                buildIdOf(registerMLIRContextCLOptions));
  }();
  return identity;
}

ObjectCache::Key keyOf(ModuleOp module, const Processor &processor) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << compilerIdentity() << '\n'
         << processor.name << ' ' << llvm::join(processor.features, ",") << ' '
         << processor.vectorBytes << '\n';
  module.print(stream, OpPrintingFlags().printGenericOpForm().useLocalScope());
  return llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(text));
}

/// Renames the public functions by position. Returns a map from each new name to the original.
llvm::StringMap<StringRef> anonymize(ModuleOp module) {
  llvm::StringMap<StringRef> names;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (!function.isPublic() || function.isExternal())
      continue;
    std::string placeholder = concat("atenc.entry.", names.size());
    names[placeholder] = function.getName();
    // Only the runtime calls a public function, so there are no uses to update.
    function.setName(placeholder);
  }
  return names;
}

std::string withNames(StringRef object, llvm::StringMap<StringRef> names) {
  auto file = llvm::cantFail(llvm::object::ObjectFile::createELFObjectFile({object, "kernel.o"}));
  llvm::objcopy::CommonConfig changes;
  changes.SymbolsToRename = std::move(names);
  std::string renamed;
  llvm::raw_string_ostream stream(renamed);
  llvm::cantFail(llvm::objcopy::elf::executeObjcopyOnBinary(
      changes, {}, cast<llvm::object::ELFObjectFileBase>(*file), stream));
  return renamed;
}

} // namespace

void findInCache(const ObjectCache &cache, ModuleOp module, const Processor &processor) {
  if (compilerIdentity().empty())
    return;
  MLIRContext *context = module.getContext();
  llvm::StringMap<StringRef> names = anonymize(module);
  ObjectCache::Key key = keyOf(module, processor);
  StringAttr found;
  if (std::optional<std::string> object = cache.find(key)) {
    found = StringAttr::get(context, withNames(*object, std::move(names)));
    module.getBody()->clear();
  } else {
    for (const auto &[placeholder, name] : names)
      SymbolTable::setSymbolName(module.lookupSymbol(placeholder), name);
  }
  kernel::decide(module,
                 CachedAttr::get(context, StringAttr::get(context, llvm::toHex(key)), found));
}

std::optional<std::string> compileThrough(const ObjectCache &cache, CodeGenerator &generator,
                                          ModuleOp module) {
  auto cached = kernel::decisionOn<CachedAttr>(module);
  if (cached && cached.getObject())
    return cached.getObject().str();
  llvm::StringMap<StringRef> names = anonymize(module);
  std::optional<std::string> object = generator.compile(module, CodeFormat::Object);
  if (!object)
    return std::nullopt;
  if (cached && cache.isUsable()) {
    ObjectCache::Key key{};
    std::ranges::copy(llvm::fromHex(cached.getKey()), key.begin());
    cache.store(key, *object);
  }
  return withNames(*object, std::move(names));
}

} // namespace atenc::cpu
