#include "lib/import/Text.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/import/Errors.h"
#include "runtime/base/InputLimits.h"
#include "runtime/base/Text.h"
#include "runtime/formats/Safetensors.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/ConvertUTF.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

/// The text as UTF-8, null-terminated because the parser reads up to that.
/// PowerShell writes UTF-16.
std::string decoded(StringRef bytes) {
  std::string text;
  llvm::ArrayRef<char> units(bytes.begin(), bytes.end());
  if (!llvm::hasUTF16ByteOrderMark(units)) {
    bytes.consume_front("\xEF\xBB\xBF");
    return bytes.str();
  }
  if (!llvm::convertUTF16ToUTF8String(units, text))
    aten::refuse("the file is damaged: it begins as UTF-16, but does not go on so");
  return text;
}

/// MLIR's parser recurses without a limit, and aborts when memory runs out.
void expectWithinLimits(StringRef text) {
  constexpr int maxDepth = 256;
  int depth = 0, deepest = 0;
  std::uint64_t ops = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char character = text[i];
    if (inString && character == '\\')
      ++i;
    else if (character == '"' || inString)
      inString = inString != (character == '"');
    else if (text.substr(i).starts_with("//"))
      i = std::min(text.find_first_of("\r\n", i), text.size());
    else if (text.substr(i).starts_with("->"))
      ++i;
    else if (StringRef(")]}>").contains(character))
      depth = std::max(depth - 1, 0);
    else if (StringRef("([{<").contains(character))
      deepest = std::max(deepest, ++depth);
    // Count ops. After `!`, `#`, `{` or `,`, "aten." starts a type or an attribute instead.
    else if (text.substr(i).starts_with("aten."))
      ops += text.take_front(i).rtrim(" \t").take_back().find_first_of("!#{,") != 0;
  }
  limits::expectAtMost(maxDepth, "levels of nested brackets", deepest);
  limits::expectAtMost(limits::nodes, "ops in a program", ops);
}

std::string placeOf(mlir::Operation *op, const std::string &file) {
  std::string source = aten::originOf(op).source;
  return source.empty() ? file : source;
}

void expectAtenOps(mlir::Block &block, const std::string &file) {
  for (mlir::Operation &op : block) {
    if (!llvm::isa_and_present<aten::AtenDialect>(op.getDialect()) &&
        !llvm::isa<mlir::func::ReturnOp>(op))
      aten::refuse(placeOf(&op, file), ": expects ops of the aten dialect, but has ",
                   op.getName().getStringRef().str());
    if (llvm::isa<aten::WeightOp>(op) && !llvm::isa<mlir::func::FuncOp>(op.getParentOp()))
      aten::refuse(placeOf(&op, file), ": expects weights to be declared outside any region");
    for (mlir::Region &region : op.getRegions())
      expectAtenOps(region.front(), file);
  }
}

void expectOneFunction(mlir::ModuleOp module, const std::string &file) {
  mlir::Block &top = *module.getBody();
  auto function = llvm::hasSingleElement(top) ? llvm::dyn_cast<mlir::func::FuncOp>(top.front())
                                              : mlir::func::FuncOp();
  if (!function)
    aten::refuse(file, ": expects one function and nothing else, but has ",
                 llvm::range_size(top.getOps<mlir::func::FuncOp>()), " among ",
                 top.getOperations().size(), " top-level ops");
  if (!function.getBody().hasOneBlock())
    aten::refuse(placeOf(function, file), ": expects the function to have a body of one block");
  for (mlir::Type type :
       llvm::concat<const mlir::Type>(function.getArgumentTypes(), function.getResultTypes()))
    if (!llvm::isa<aten::TensorType, aten::NumberType>(type))
      aten::refuse(placeOf(function, file), ": expects arguments and results to be !aten.tensor ",
                   "or !aten.number, but one is ", aten::describe(type));
  expectAtenOps(function.front(), file);
}

void expectModestRanks(mlir::func::FuncOp function) {
  auto check = [](mlir::TypeRange types) {
    for (mlir::Type type : types)
      if (auto tensor = llvm::dyn_cast<aten::TensorType>(type))
        limits::expectAtMost(limits::rank, "dimensions in a tensor", tensor.getShape().size());
  };
  check(function.getArgumentTypes());
  std::vector<mlir::Operation *> ops;
  function.walk([&](mlir::Operation *op) { ops.push_back(op); });
  for (mlir::Operation *op : ops)
    check(op->getResultTypes());
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> parseText(const runtime::InputFile &text,
                                            const std::filesystem::path &path,
                                            mlir::MLIRContext *context) {
  std::string file = path.string();
  std::string terminated =
      inContext([&] { return file; },
                [&] {
                  limits::expectAtMost(limits::documentBytes, "bytes of text", text.size());
                  std::string plain = decoded(textOf(text.readAll().bytes));
                  expectWithinLimits(plain);
                  return plain;
                });
  mlir::OwningOpRef<mlir::ModuleOp> module;
  aten::throwDiagnostics(context, [&] {
    module = mlir::parseSourceString<mlir::ModuleOp>(terminated, context, file);
    return mlir::success(static_cast<bool>(module));
  });
  expectOneFunction(*module, file);
  inContext([&] { return file; }, [&] { expectModestRanks(functionOf(*module)); });
  return module;
}

Weights readWeights(mlir::ModuleOp module, const std::filesystem::path &path) {
  auto ops = functionOf(module).getOps<aten::WeightOp>();
  if (std::error_code ignored; ops.empty() || !std::filesystem::exists(path, ignored))
    return {};
  runtime::InputFile file(path);
  std::map<std::string, std::function<Tensor()>> readers;
  for (auto &[key, read] : inContext([&] { return path.string(); },
                                     [&] { return runtime::SafetensorsFile(file).tensors; }))
    readers.emplace(key, std::move(read));
  Weights used;
  for (aten::WeightOp op : ops) {
    std::string key = op.getKey();
    if (!readers.contains(key))
      continue;
    if (!used.contains(key))
      used.emplace(key, inContext([&] { return concat(path.string(), ": tensor '", key, "'"); },
                                  readers.at(key)));
    const Tensor &data = used.at(key);
    Shape shape(data.shape().begin(), data.shape().end());
    if (data.dtype() != op.getDtype() || shape != op.getSize())
      aten::refuse(path.string(), ": expects the weight '", op.getKey(), "' to be ", op.getDtype(),
                   op.getSize(), ", but it is ", data.dtype(), shape);
  }
  return used;
}

void writeWeights(const Weights &weights, const std::filesystem::path &path) {
  const runtime::SafetensorsFile::Metadata mark{{"written_by", "atenc import"}};
  auto isMarked = [&] {
    auto file = guarded([&] { return runtime::SafetensorsFile(runtime::InputFile(path)); });
    return file && file->metadata == mark;
  };
  std::error_code ignored;
  if (exists(symlink_status(path, ignored)) && !(is_regular_file(path, ignored) && isMarked()))
    fail(StatusCode::Io, "the weights would replace '", path.string(),
         "', which `atenc import` did not write; move it, or give the text another name");
  runtime::writeSafetensors(path, {weights.begin(), weights.end()}, mark);
}

} // namespace atenc::importer
