#include "test/fuzz/Parsers.h"

#include "dialects/aten/AtenDialect.h"
#include "lib/import/Import.h"
#include "lib/import/archive/Archive.h"
#include "lib/import/sizes/Number.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Text.h"
#include "runtime/formats/Pickle.h"
#include "runtime/formats/TensorFile.h"
#include "runtime/program/ProgramFile.h"
#include "runtime/program/ProgramJson.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace atenc::fuzz {
namespace {

/// A block of exactly this size, so that a sanitizer sees a read past its end.
Blob copyOf(std::string_view input) {
  auto bytes = std::as_bytes(std::span(input));
  auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  return {*copy, copy};
}

/// A parser that gives a view of memory outside its input fails here, under a sanitizer.
void touch(std::span<const std::byte> bytes) {
  if (!bytes.empty()) {
    [[maybe_unused]] volatile std::byte first = bytes.front(), last = bytes.back();
  }
}

void touch(const Tensor &tensor) { touch(runtime::memoryOf(tensor)); }

void import(const importer::ExportedProgram &program, importer::Archive *archive) {
  // Making a context takes longer than most inputs, but it keeps every type that it has seen.
  static std::unique_ptr<mlir::MLIRContext> context;
  static int uses = 0;
  if (uses++ % 1000 == 0) {
    context = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
    context->loadDialect<aten::AtenDialect, mlir::func::FuncDialect>();
  }
  mlir::OwningOpRef module = mlir::ModuleOp::create(mlir::UnknownLoc::get(context.get()));
  for (const auto &[key, weight] : importer::importProgram(program, archive, *module))
    touch(weight);
}

void parseArchive(const Blob &input) {
  importer::Archive archive((runtime::InputFile(input)));
  for (const Tensor &example : archive.exampleInputs())
    touch(example);
  import(archive.program(), &archive);
}

void parseGraph(const Blob &input) {
  import(importer::ExportedProgram(textOf(input.bytes)), nullptr);
}

void parseExpression(const Blob &input) {
  using importer::Expression, importer::Number;
  // Each name stands for a size of its own.
  auto lookUp = [](const Expression &part) -> std::optional<Number> {
    if (part.kind == Expression::Kind::Call && part.operands.size() == 2 &&
        part.operands[0].text == "Symbol")
      return Number::ofInt(SymInt::symbol(part.operands[1].text, {0, Range::infinity}));
    if (part.kind == Expression::Kind::Name && part.text.starts_with('s'))
      return Number::ofInt(SymInt::symbol(part.text, {2, 4096}));
    return std::nullopt;
  };
  importer::evaluate(importer::parseExpression(textOf(input.bytes)), lookUp, nullptr);
}

void parsePickle(const Blob &input) {
  touch(std::as_bytes(std::span(runtime::Pickle(input.bytes).root().text)));
}

void parseTensors(const Blob &input) {
  for (const runtime::StoredTensor &tensor : runtime::listTensorFile(runtime::InputFile(input)))
    touch(tensor.read());
}

/// A changed file would only fail its checksum, so the input is also tried as a plan.
void parseProgram(const Blob &input) {
  static const Blob data = copyOf(std::string(1 << 16, '\0'));
  std::string_view text = textOf(input.bytes);
  runtime::Program program =
      text.starts_with('{') ? runtime::decodeProgram(text, data) : runtime::parseProgram(input);
  for (const runtime::Constant &constant : program.constants)
    touch(constant.data.bytes);
  for (const Tensor &example : program.entries[0].exampleInputs)
    touch(example);
  runtime::encodeProgram(program);
}

} // namespace

Status parse(std::string_view parser, std::string_view input) {
  static const std::map<std::string_view, void (*)(const Blob &)> parsers{
      {"archive", parseArchive}, {"graph", parseGraph},     {"expression", parseExpression},
      {"pickle", parsePickle},   {"tensors", parseTensors}, {"program", parseProgram}};
  return guarded([&] { parsers.at(parser)(copyOf(input)); });
}

} // namespace atenc::fuzz
