#include "dialects/aten/Scope.h"

#include "dialects/aten/ops/Primitives.h"

using namespace mlir;

namespace atenc::aten {

static thread_local Scope *innermost = nullptr;

FunctionState::FunctionState(func::FuncOp function) {
  function.walk([&](Operation *op) {
    for (const SymInt &symbol : Codec<Shape>::read(op->getAttr(attr::symbols)).value_or(Shape()))
      usedNames_.insert(symbol.str());
    if (auto bind = dyn_cast<PrimBindOp>(op))
      usedNames_.insert(bind.getSymbol().str());
  });
}

SymInt FunctionState::newSymbol(Range range) {
  // Inputs' sizes are named s0, s1 and so on, and PyTorch's data-dependent ones u0, u1.
  std::string name;
  do
    name = concat("n", nextSymbol_++);
  while (usedNames_.contains(name));
  return SymInt::symbol(name, range);
}

bool FunctionState::needsGuard(Block *block, const SymInt &condition) {
  return guarded_.emplace(block, condition.str()).second;
}

Scope::Scope(OpBuilder &builder, Location location, FunctionState &state, std::string device)
    : builder_(builder), location_(location), state_(state), device_(std::move(device)),
      outer_(std::exchange(innermost, this)) {}

Scope::~Scope() { innermost = outer_; }

Scope &Scope::current() {
  assert(innermost && "ops can be built only inside a Scope");
  return *innermost;
}

Operation *Scope::build(const OpSchema &schema, ArrayRef<Expr> operands,
                        ArrayRef<std::pair<StringRef, Attribute>> attributes) {
  MLIRContext *context = builder_.getContext();
  OperationState op(location_, schema.name);
  for (const Expr &operand : operands)
    op.addOperands(operand ? operand.value()
                           : NoneOp::create(builder_, location_, NoneType::get(context), {}, {}));
  for (auto [name, value] : attributes)
    if (value)
      op.addAttribute(name, value);

  Inference inferred = infer(Arguments(schema, op.operands, op.attributes.getDictionary(context)),
                             [&] { return nextSymbol(); });
  if (!inferred.symbols.empty())
    op.attributes.set(attr::symbols, encode(context, inferred.symbols));
  op.addTypes(inferred.types(context));
  return builder_.create(op);
}

void Scope::guard(const Requirement &requirement) {
  if (state_.needsGuard(builder_.getInsertionBlock(), requirement.condition))
    assertScalar(requirement.condition, requirement.message);
}

SymInt Scope::nextSymbol() {
  if (reused_.empty())
    return state_.newSymbol();
  SymInt symbol = reused_.front();
  reused_.pop_front();
  return symbol;
}

} // namespace atenc::aten
