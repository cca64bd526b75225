#include "dialects/aten/ControlFlow.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/Expr.h"

using namespace mlir;
// ODS checks attributes outside the ops' namespace.
using namespace atenc;

#define GET_OP_CLASSES
#include "dialects/aten/ControlFlow.cpp.inc"

namespace atenc::aten {
namespace {

template <typename Terminator>
Terminator endOf(Region &region) {
  auto end = region.front().empty() ? nullptr : dyn_cast<Terminator>(region.front().back());
  if (!end)
    refuse("expects a region to end with ", Terminator::getOperationName().str());
  return end;
}

void expectTypes(TypeRange given, TypeRange expected, const char *what) {
  if (given != expected)
    refuse("expects ", what, " ", describe(expected), ", but has ", describe(given));
}

} // namespace

std::vector<std::pair<SymInt, SymInt>> CondOp::definitionsBy(Region &region) {
  Shape undefined = Codec<Shape>::read((*this)->getAttr(attr::symbols)).value_or(Shape());
  std::vector<std::pair<SymInt, SymInt>> definitions;
  for (auto [result, value] : llvm::zip(getResults(), endOf<YieldOp>(region).getValues()))
    for (auto [size, yielded] : llvm::zip(Expr(result).shape(), Expr(value).shape()))
      if (size.atom() && std::erase(undefined, size))
        definitions.emplace_back(size, yielded);
  if (!undefined.empty())
    refuse("defines ", undefined.front(), ", which is not a size of what a region yields");
  return definitions;
}

LogicalResult CondOp::verifyRegions() {
  return reportErrors(*this, [&] {
    for (Region *region : getRegions()) {
      std::vector<Meta> metas;
      llvm::transform(getResultTypes(), std::back_inserter(metas), Meta::of);
      for (const auto &[symbol, value] : definitionsBy(*region))
        for (Meta &meta : metas)
          std::ranges::replace(meta.shape, symbol, value);
      auto expected =
          llvm::map_to_vector(metas, [&](const Meta &meta) { return meta.type(getContext()); });
      expectTypes(endOf<YieldOp>(*region).getOperandTypes(), expected, "a region to yield");
    }
  });
}

LogicalResult WhileLoopOp::verifyRegions() {
  return reportErrors(*this, [&] {
    TypeRange carried(getInitial());
    endOf<ContinueIfOp>(getTest());
    expectTypes(getTest().getArgumentTypes(), carried, "the test to take");
    expectTypes(getBody().getArgumentTypes(), carried, "the body to take");
    expectTypes(endOf<YieldOp>(getBody()).getOperandTypes(), carried, "the body to yield");
    expectTypes(getResultTypes(), carried, "the results");
  });
}

} // namespace atenc::aten
