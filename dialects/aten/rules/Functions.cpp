#include "dialects/aten/rules/Functions.h"

namespace atenc::aten {

std::string printSignature(llvm::ArrayRef<FunctionOperand> operands) {
  std::vector<std::string> words;
  for (const FunctionOperand &operand : operands) {
    require(!llvm::is_contained(operand.name, ' '), "expects no space in the name '", operand.name,
            "'");
    words.push_back(concat(operand.name, ":", operand.dtype));
  }
  return llvm::join(words, " ");
}

std::vector<FunctionOperand> parseSignature(llvm::StringRef signature) {
  std::vector<FunctionOperand> operands;
  for (llvm::StringRef word : llvm::split(signature, ' ')) {
    auto [name, type] = word.rsplit(':');
    std::optional<DType> dtype = dtypeNamed(type);
    if (!dtype)
      refuse("expects a name and a dtype in 'signature', but has '", word.str(), "'");
    operands.push_back({name.str(), *dtype});
  }
  return operands;
}

void inferCall(Inference &result, const std::vector<Expr> &arguments, const std::string &signature,
               const Dims &ranks, const Shape &sizes) {
  std::vector<FunctionOperand> operands = parseSignature(signature);
  require(!ranks.empty() && operands.size() == arguments.size() + ranks.size(),
          "expects a result, and a word in 'signature' for each argument and result");
  for (auto [argument, operand] : llvm::zip(arguments, operands))
    require(!argument.isNumber() && argument.dtype() == storedDType(operand.dtype) &&
                (!isComplex(operand.dtype) || argument.size(-1) == 2),
            "expects '", operand.name, "' to hold ", operand.dtype);

  std::vector<Meta> results;
  llvm::ArrayRef<SymInt> rest = sizes;
  for (auto [rank, operand] : llvm::zip(ranks, llvm::drop_begin(operands, arguments.size()))) {
    require(rank >= 0 && rank <= std::ssize(rest),
            "expects as many 'sizes' as the 'ranks' add up to");
    results.push_back(storedMeta({rest.take_front(rank).vec(), operand.dtype, result.device}));
    rest = rest.drop_front(rank);
  }
  give(result, results);
}

} // namespace atenc::aten
