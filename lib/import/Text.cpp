#include "lib/import/Text.h"

#include "dialects/aten/ops/Primitives.h"
#include "runtime/core/Safetensors.h"

#include "mlir/Parser/Parser.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

/// MLIR's parser recurses without a limit.
void expectShallow(StringRef text, const std::string &file) {
  constexpr int maxDepth = 256;
  int depth = 0;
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
    else if (StringRef("([{<").contains(character) && ++depth > maxDepth)
      aten::refuse(file, ":", text.take_front(i).count('\n') + 1,
                   ": brackets are nested more than ", maxDepth, " deep");
  }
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

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> parseText(StringRef text, const std::filesystem::path &path,
                                            mlir::MLIRContext *context) {
  text.consume_front("\xEF\xBB\xBF");
  std::string file = path.string();
  expectShallow(text, file);
  // The parser reads up to a null byte, which a mapped file lacks.
  std::string terminated = text.str();
  mlir::OwningOpRef<mlir::ModuleOp> module;
  aten::throwDiagnostics(context, [&] {
    module = mlir::parseSourceString<mlir::ModuleOp>(terminated, context, file);
    return mlir::success(static_cast<bool>(module));
  });
  expectOneFunction(*module, file);
  return module;
}

std::filesystem::path weightsPathOf(std::filesystem::path path) {
  return path.replace_extension(".safetensors");
}

Weights readWeights(mlir::ModuleOp module, const std::filesystem::path &path) {
  auto ops = functionOf(module).getOps<aten::WeightOp>();
  if (std::error_code ignored; ops.empty() || !std::filesystem::exists(path, ignored))
    return {};
  runtime::NamedTensors tensors = runtime::readSafetensors(path);
  Weights stored(tensors.begin(), tensors.end()), used;
  for (aten::WeightOp op : ops) {
    auto found = stored.find(op.getKey());
    if (found == stored.end())
      continue;
    const Tensor &data = found->second;
    Shape shape(data.shape().begin(), data.shape().end());
    if (data.dtype() != op.getDtype() || shape != op.getSize())
      aten::refuse(path.string(), ": expects the weight '", op.getKey(), "' to be ", op.getDtype(),
                   op.getSize(), ", but it is ", data.dtype(), shape);
    used.insert(*found);
  }
  return used;
}

} // namespace atenc::importer
