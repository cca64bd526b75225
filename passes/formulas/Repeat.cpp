#include "passes/formulas/Repeat.h"

#include "dialects/aten/ControlFlow.h"

using namespace mlir;

namespace atenc::aten {

Carried repeatWhile(const Carried &initial, function_ref<Expr(const Carried &)> test,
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
  SymInt goesOn = scope.state().newSymbol({0, 1});
  primBind(castTo(any(test(enter(loop.getTest()))), DType::I64), goesOn);
  ContinueIfOp::create(builder, scope.location(), encode(builder.getContext(), ne(goesOn, 0)));

  Carried next = step(enter(loop.getBody()));
  for (auto [value, stepped, first] : llvm::zip_equal(values, next, initial))
    value = conformTo(stepped, first.meta()).value();
  YieldOp::create(builder, scope.location(), values);
  return {loop.result_begin(), loop.result_end()};
}

} // namespace atenc::aten
