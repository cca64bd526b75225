#include "dialects/aten/Builders.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/weights/Passes.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Pages.h"

namespace atenc {
#define GEN_PASS_DEF_PACKNIBBLES
#include "passes/weights/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

/// Up to this, the code that unpacks a weight would take more room than packing it saves.
constexpr int64_t minCodes = 4 << 10;

/// Whether the elements of `value` go only into arithmetic, with which unpacking them fuses.
bool feedsOnlyArithmetic(Value value) {
  return llvm::all_of(value.getUses(), [](OpOperand &use) {
    Role role = roleOf(use.getOwner());
    bool movesIt = role == Role::View || (role == Role::Gather && use.getOperandNumber() == 0);
    return movesIt ? feedsOnlyArithmetic(use.getOwner()->getResult(0)) : role == Role::Pointwise;
  });
}

bool mayPack(WeightOp weight) {
  return weight.getDtype() == DType::I8 && weight.getSize().size() == 2 &&
         gt(numel(weight.getSize()), minCodes).isTrue() && feedsOnlyArithmetic(weight) &&
         (!WeightStore::in(weight.getContext()) || constantDataOf(weight));
}

/// Each even row in the low nibbles, and the next in the high ones. Empty if a code does not fit,
/// or if all are 0, which takes no room in a file.
std::optional<Tensor> packed(const Tensor &codes) {
  Tensor dense = orThrow(codes.contiguous());
  ArrayRef<int8_t> all(dense.data<int8_t>(), dense.numel());
  if (!llvm::all_of(all, llvm::isInt<4>) || runtime::isAllZero(runtime::memoryOf(dense)))
    return std::nullopt;
  int64_t rows = codes.shape()[0], columns = codes.shape()[1];
  Tensor result = orThrow(Tensor::empty(DType::I8, {(rows + 1) / 2, columns}));
  auto *next = result.data<int8_t>();
  for (int64_t row = 0; row < rows; row += 2) {
    const int8_t *low = all.data() + (row * columns), *high = row + 1 < rows ? low + columns : low;
    for (int64_t column = 0; column < columns; ++column)
      *next++ = static_cast<int8_t>((high[column] * 16) + (low[column] & 15));
  }
  return result;
}

void readFromPacked(WeightOp old, const std::string &key, FunctionState &state) {
  OpBuilder builder(old);
  Scope scope(builder, old.getLoc(), state, old.getDevice());
  SymInt rows = old.getSize()[0], columns = old.getSize()[1], pairs = ceilDiv(rows, 2);
  Expr bytes = view(weight(key, {pairs, columns}, DType::I8, old.getDevice()), {pairs, 1, columns});
  // An arithmetic shift of the high nibble restores the sign.
  Expr raised = where(eq(iota(2, 1, 3), 0), bitwiseLeftShift(bytes, 4), bytes);
  Expr codes = view(bitwiseRightShift(raised, 4), {2 * pairs, columns});
  old.replaceAllUsesWith(slice(codes, 0, 0, rows).value());
  old.erase();
}

struct PackNibblesPass : ThrowingPass<impl::PackNibblesBase<PackNibblesPass>> {
  void runOrThrow() override {
    std::map<std::string, SmallVector<WeightOp>> byKey;
    getOperation().walk([&](WeightOp weight) { byKey[weight.getKey()].push_back(weight); });
    for (auto &[key, ops] : byKey) {
      std::string packedKey = key + " in nibbles";
      if (!llvm::all_of(ops, mayPack) || byKey.contains(packedKey) || !packData(key, packedKey))
        continue;
      for (WeightOp op : ops) {
        FunctionState state(op->getParentOfType<func::FuncOp>());
        readFromPacked(op, packedKey, state);
      }
    }
  }

  bool packData(const std::string &key, const std::string &packedKey) {
    Weights *weights = WeightStore::in(&getContext());
    if (!weights)
      return true;
    auto codes = weights->find(key);
    std::optional<Tensor> data = codes == weights->end() ? std::nullopt : packed(codes->second);
    if (!data)
      return false;
    weights->erase(codes);
    weights->insert_or_assign(packedKey, *data);
    return true;
  }
};

} // namespace
} // namespace atenc::aten
