#include "passes/formulas/Repeat.h"

#include "dialects/aten/ControlFlow.h"

using namespace mlir;

namespace atenc::aten {

/// `test` gives a condition on sizes.
static Carried buildLoop(const Carried &initial, function_ref<SymInt(const Carried &)> test,
                         function_ref<Carried(const Carried &)> step) {
  Scope &scope = Scope::current();
  OpBuilder &builder = scope.builder();
  SmallVector<Value> values = llvm::map_to_vector(initial, std::mem_fn(&Expr::value));
  auto loop = WhileLoopOp::create(builder, scope.location(), TypeRange(values), values);
  auto enter = [&](Region &region) {
    SmallVector<Location> locations(values.size(), scope.location());
    Block *block = builder.createBlock(&region, {}, loop.getResultTypes(), locations);
    return Carried(block->args_begin(), block->args_end());
  };

  OpBuilder::InsertionGuard outside(builder);
  SymInt goesOn = test(enter(loop.getTest()));
  ContinueIfOp::create(builder, scope.location(), encode(builder.getContext(), goesOn));

  Carried next = step(enter(loop.getBody()));
  for (auto [value, stepped, first] : llvm::zip_equal(values, next, initial))
    value = conformTo(stepped, first.meta()).value();
  YieldOp::create(builder, scope.location(), values);
  return {loop.result_begin(), loop.result_end()};
}

static SymInt symbolFor(const Expr &integer, Range range) {
  SymInt symbol = Scope::current().state().newSymbol(range);
  primBind(integer, symbol);
  return symbol;
}

Carried repeatWhile(const Carried &initial, function_ref<Expr(const Carried &)> test,
                    function_ref<Carried(const Carried &)> step) {
  auto holds = [&](const Carried &at) {
    return ne(symbolFor(castTo(any(test(at)), DType::I64), {0, 1}), 0);
  };
  return buildLoop(initial, holds, step);
}

Carried repeatFor(const SymInt &count, Carried initial,
                  function_ref<Carried(const Carried &, const SymInt &)> step) {
  auto onHost = [](const SymInt &value) { return toCopy(value, DType::I64, hostDevice.str()); };
  initial.push_back(onHost(0));
  Carried last = buildLoop(
      initial,
      [&](const Carried &at) { return lt(symbolFor(at.back(), {0, Range::infinity}), count); },
      [&](const Carried &at) {
        SymInt turn = symbolFor(at.back(), {0, max(count - 1, 0).range().max});
        Carried next = step({at.begin(), at.end() - 1}, turn);
        next.push_back(onHost(turn + 1));
        return next;
      });
  last.pop_back();
  return last;
}

} // namespace atenc::aten
