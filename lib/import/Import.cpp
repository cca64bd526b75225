#include "lib/import/Import.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/import/Errors.h"
#include "lib/import/graph/Nodes.h"
#include "lib/import/graph/Refusals.h"
#include "lib/import/graph/Signature.h"
#include "lib/import/graph/Survey.h"
#include "lib/import/sizes/Guards.h"

#include "mlir/IR/Verifier.h"

namespace atenc::importer {
namespace {

using aten::Expr;
namespace attr = aten::attr;

mlir::func::FuncOp createMain(mlir::ModuleOp module) {
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  auto function = mlir::func::FuncOp::create(builder, builder.getUnknownLoc(), "main",
                                             builder.getFunctionType({}, {}));
  function.addEntryBlock();
  return function;
}

/// Builds `@main`: its arguments, weights, guards, nodes and results, in that order.
class FunctionImporter {
public:
  FunctionImporter(const ExportedProgram &program, const FindWeight &find, mlir::ModuleOp module)
      : program_(program), function_(createMain(module)), builder_(function_.getBody()),
        state_(function_), symbols_(program), weights_(find, symbols_), frame_(program.graph) {}

  Weights run(Survey &survey, bool sharesWeights) {
    aten::Scope scope(builder_, builder_.getUnknownLoc(), state_);
    // Once something is unsupported, the import continues as far as it can, to report the rest too.
    auto attempt = [&](auto step) {
      if (Status status = guarded(step); survey.missing.empty())
        orThrow(status);
    };
    for (auto [input, spec, isNeeded] :
         llvm::zip(program_.graph.inputs, program_.inputs, survey.isNeeded))
      if (isNeeded)
        attempt([&] { importInput(input, spec); });
    for (auto [spec, isNeeded] : llvm::zip(program_.inputs, survey.isNeeded))
      if (!isNeeded)
        weights_.keepNameIfTied(spec);
    attempt([&] { importGuards(program_, symbols_, state_); });
    NodeImporter(builder_, state_, symbols_, survey).importNodes(frame_);
    if (!survey.missing.empty())
      tallyRefusals(function_, survey.missing);
    expectNothingMissing(survey.missing);

    if (!symbols_.widened().empty())
      function_->setAttr(attr::widenedSymbols, encode(symbols_.widened()));
    if (!fixedFloats_.empty())
      function_->setAttr(attr::fixedFloats, fixedFloats_.getDictionary(builder_.getContext()));
    importOutputs();
    function_->setAttr(attr::callSignature, encode(callSignatureOf(program_)));
    return weights_.finish(function_.front(), state_, sharesWeights);
  }

private:
  template <typename T>
  mlir::Attribute encode(const T &value) {
    return aten::encode(builder_.getContext(), value);
  }

  void importInput(const Item &input, const InputSpec &spec) {
    bool isUsers = spec.kind == InputSpec::Kind::User;
    inContext([&] { return concat(isUsers ? "the input '" : "the weight '", spec.name, "'"); },
              [&] {
                if (!isUsers)
                  frame_.define(input, weights_.import(spec, program_.graph.recorded(input)));
                else if (isArgument(input))
                  frame_.define(input, importArgument(input, spec.name));
                else if (input.kind == Item::Kind::Float && !spec.name.empty())
                  fixedFloats_.set(spec.name, builder_.getF64FloatAttr(input.literal.real()));
              });
  }

  Value importArgument(const Item &input, std::string_view name) {
    mlir::NamedAttrList attributes;
    attributes.set(attr::name, encode(name.empty() ? concat("input_", argumentAttributes_.size())
                                                   : std::string(name)));
    Value value = input.kind == Item::Kind::Tensor ? tensorArgument(input, attributes)
                                                   : numberArgument(input, attributes);
    Json recorded = program_.graph.recorded(input);
    if (std::optional<aten::Dims> hints =
            hintsOf(input.kind == Item::Kind::Tensor ? recorded["sizes"].elements()
                    : input.kind == Item::Kind::Int  ? std::vector{recorded}
                                                     : std::vector<Json>()))
      attributes.set(attr::sizeHints, encode(*hints));
    argumentAttributes_.push_back(attributes.getDictionary(builder_.getContext()));
    return value;
  }

  Expr addArgument(const aten::Meta &meta) {
    return function_.front().addArgument(meta.type(builder_.getContext()), function_.getLoc());
  }

  Value tensorArgument(const Item &input, mlir::NamedAttrList &attributes) {
    Json type = program_.graph.recorded(input);
    Shape shape = symbols_.shapeOf(type["sizes"]), strides = symbols_.shapeOf(type["strides"]);
    auto isNegative = [](const SymInt &value) { return value.range().max < 0; };
    if (llvm::any_of(shape, isNegative) || llvm::any_of(strides, isNegative))
      damaged("a tensor cannot have shape ", shape, " and strides ", strides);
    if (!isRowMajor(shape, strides))
      attributes.set(attr::strides, encode(strides));
    if (std::int64_t offset = storageOffsetOf(type))
      attributes.set(attr::storageOffset, encode(offset));
    return addArgument({shape, dtypeOf(type["dtype"]), deviceOf(type["device"])});
  }

  Value numberArgument(const Item &input, mlir::NamedAttrList &attributes) {
    if (input.kind == Item::Kind::Float)
      return Number::ofValue(addArgument({.dtype = DType::F64}), state_);
    Number number = valueOfInteger(input);
    addArgument({.dtype = number.dtype()});
    attributes.set(attr::value, encode(*number.integer()));
    return number;
  }

  Number valueOfInteger(const Item &input) {
    if (input.name.empty())
      return frame_.numberOf(input);
    // PyTorch records a bool as a condition on an int symbol, which no input would bind.
    if (input.kind == Item::Kind::Bool)
      return Number::ofBool(SymInt::symbol(concat("b", argumentAttributes_.size()), {0, 1}));
    return Number::ofInt(symbols_.valueOf(program_.graph.recorded(input)));
  }

  void importOutputs() {
    const Graph &graph = program_.graph;
    llvm::DenseSet<mlir::Value> overwritten;
    for (const OutputSpec &spec : program_.outputs)
      if (spec.kind == OutputSpec::Kind::Mutation)
        overwritten.insert(frame_.tensorOf(graph.inputs[spec.target]).value());

    llvm::SmallVector<mlir::Value> results;
    llvm::SmallVector<mlir::DictionaryAttr> resultAttributes;
    std::vector<std::array<Expr, 2>> writes;
    for (auto [output, spec] : llvm::zip(graph.outputs, program_.outputs)) {
      if (spec.kind == OutputSpec::Kind::User && !isResult(output))
        continue;
      Expr value = frame_.operandOf(output);
      if (!value)
        damaged("the output '", output.name, "' has no value");
      // Outputs are the values from before the final writes, so none may alias a mutated input.
      if (overwritten.contains(baseOf(value.value())))
        value = aten::toCopy(value);
      if (spec.kind == OutputSpec::Kind::Mutation) {
        writes.push_back({frame_.tensorOf(graph.inputs[spec.target]), value});
      } else {
        results.push_back(value.value());
        resultAttributes.push_back(attributesOfResult(output));
      }
    }
    for (const auto &write : writes)
      aten::Scope::current().build(*aten::findSchema("aten.copy_"), write, {});

    mlir::func::ReturnOp::create(builder_, function_.getLoc(), results);
    function_.setType(builder_.getFunctionType(function_.front().getArgumentTypes(),
                                               mlir::ValueRange(results).getTypes()));
    function_.setAllArgAttrs(argumentAttributes_);
    function_.setAllResultAttrs(resultAttributes);
  }

  mlir::DictionaryAttr attributesOfResult(const Item &output) {
    mlir::NamedAttrList attributes;
    if (Json type = program_.graph.recorded(output); type && output.kind == Item::Kind::Tensor)
      if (std::optional<aten::Dims> order = dimOrderOf(type))
        attributes.set(attr::dimOrder, encode(*order));
    return attributes.getDictionary(builder_.getContext());
  }

  const ExportedProgram &program_;
  mlir::func::FuncOp function_;
  mlir::OpBuilder builder_;
  aten::FunctionState state_;
  Symbols symbols_;
  WeightImporter weights_;
  GraphFrame frame_;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttributes_;
  mlir::NamedAttrList fixedFloats_;
};

} // namespace

Weights importProgram(const ExportedProgram &program, const FindWeight &find, mlir::ModuleOp module,
                      bool sharesWeights) {
  Survey survey(program);
  Weights weights =
      inContext([] { return ""; },
                [&] { return FunctionImporter(program, find, module).run(survey, sharesWeights); });
  aten::throwDiagnostics(module.getContext(), [&] { return mlir::verify(module); });
  return weights;
}

Weights importProgram(const ExportedProgram &program, Archive *archive, mlir::ModuleOp module) {
  auto find = [&](std::string_view key, bool mayRead) {
    return archive ? archive->weight(key, mayRead) : std::nullopt;
  };
  return importProgram(program, find, module);
}

} // namespace atenc::importer
