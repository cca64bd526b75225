#include "lib/codegen/Offsets.h"

#include "runtime/base/Error.h"

#include <set>

using namespace mlir;

namespace atenc::codegen {
namespace {

/// Fewer variants keep their constants, which make slightly better code.
constexpr size_t minVariants = 4;

/// Replaces the constant term of each expression that `varies` with a symbol.
Offsets abstractOffsets(kernel::CallOp call, const std::vector<bool> &varies) {
  Offsets offsets;
  size_t position = 0;
  kernel::updateExpressions(call, [&](const SymInt &expression) {
    if (!varies[position++])
      return expression;
    std::string name = concat("offset ", position);
    offsets[name] = expression.offset();
    return expression - expression.offset() + SymInt::symbol(name);
  });
  return offsets;
}

std::vector<int64_t> offsetsIn(kernel::CallOp call) {
  std::vector<int64_t> offsets;
  for (const SymInt &expression : kernel::expressionsIn(call))
    offsets.push_back(expression.offset());
  return offsets;
}

} // namespace

DenseMap<Operation *, Offsets> shareOffsets(ArrayRef<kernel::CallOp> calls) {
  llvm::StringMap<std::vector<kernel::CallOp>> siblings;
  for (kernel::CallOp call : calls) {
    if (llvm::all_of(offsetsIn(call), std::logical_not()))
      continue;
    OwningOpRef<kernel::CallOp> plain = call.clone();
    kernel::updateExpressions(*plain, [](const SymInt &each) { return each - each.offset(); });
    siblings[kernel::codeKeyOf(*plain)].push_back(call);
  }
  DenseMap<Operation *, Offsets> shared;
  for (const auto &group : llvm::make_second_range(siblings)) {
    std::set<std::vector<int64_t>> variants;
    for (kernel::CallOp call : group)
      variants.insert(offsetsIn(call));
    if (variants.size() < minVariants)
      continue;
    std::vector<bool> varies(variants.begin()->size());
    for (const std::vector<int64_t> &variant : variants)
      for (auto [position, offset] : llvm::enumerate(variant))
        varies[position] = varies[position] || offset != (*variants.begin())[position];
    for (kernel::CallOp call : group)
      shared[call] = abstractOffsets(call, varies);
  }
  return shared;
}

} // namespace atenc::codegen
