#include "dialects/aten/Inference.h"

#include "dialects/aten/Scope.h"
#include "dialects/aten/rules/Common.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace atenc::aten {
namespace {

/// The rules that this thread is running. Keeping them here lets the functions that rules share
/// with formulas, such as `broadcastShapes`, call `require` without knowing who called them.
struct RunningRules {
  Inference &result;
  Shape declaredSymbols;
  function_ref<SymInt()> newSymbol;
};
thread_local RunningRules *running = nullptr;

bool mayStayOnHost(const Expr &operand, Placement placement) {
  return operand.device() == hostDevice &&
         (placement == Placement::Host || (placement == Placement::HostScalar && !operand.rank()));
}

/// The device that the operands share, after those that may differ are set aside.
std::string propagateDevice(const Arguments &arguments) {
  Expr leader;
  SmallVector<size_t> bound;
  for (auto [position, operand] : llvm::enumerate(arguments.operands())) {
    Placement placement = arguments.parameterOf(position).placement;
    if (!operand || operand.isNumber() || mayStayOnHost(operand, placement) ||
        (placement == Placement::AnyDevice && position > 0))
      continue;
    bound.push_back(position);
    if (!leader || (leader.device() == hostDevice && placement != Placement::Host))
      leader = operand;
  }
  for (size_t position : bound) {
    const Expr &operand = arguments.operands()[position];
    if (operand.device() == leader.device())
      continue;
    if (arguments.parameterOf(position).placement == Placement::HostScalar)
      refuse("expects ", operand, " to be on ", leader.device().str(),
             " or a 0-d cpu tensor, but it is ", operand.rank(), "-d on ", operand.device().str());
    refuse("expects ", operand, " to be on ", leader.device().str(), " like ", leader,
           ", but it is on ", operand.device().str());
  }
  return leader ? leader.device().str() : hostDevice.str();
}

/// An in-place op cannot change its target's shape or device, or cast down a dtype category.
void expectResultFits(Inference &result, const Expr &self) {
  if (self.isNumber())
    refuse("expects ", self, " to be a tensor, but it is a number");
  require(sameShape(result.shape, self.shape()), "cannot write a result of shape ", result.shape,
          " to ", self, " of shape ", self.shape());
  if (!canCast(result.dtype, self.dtype()))
    refuse("cannot write a result of dtype ", result.dtype, " to ", self, " of dtype ",
           self.dtype());
  if (result.device != self.device())
    refuse("cannot write a result on ", result.device, " to ", self, " on ", self.device().str());
  static_cast<Meta &>(result) = self.meta();
}

} // namespace

SmallVector<Type> Inference::types(MLIRContext *context) const {
  return llvm::map_to_vector(all, [&](const Meta &meta) { return meta.type(context); });
}

Inference infer(const Arguments &arguments, function_ref<SymInt()> newSymbol) {
  const OpSchema &schema = arguments.schema();
  Inference result;
  if (!arguments.operands().empty() && arguments.operands().front())
    static_cast<Meta &>(result) = arguments.operands().front().meta();
  result.device = propagateDevice(arguments);

  RunningRules rules{result, arguments.attribute<Shape>(attr::symbols, {}), newSymbol};
  llvm::SaveAndRestore<RunningRules *> active(running, &rules);
  schema.rules(result, arguments);
  if (schema.isInPlace())
    expectResultFits(result, arguments.operands().front());

  if (result.all.empty() && schema.resultCount)
    result.all.assign(*schema.resultCount, result);
  for (const Meta &meta : result.all)
    for (const SymInt &size : meta.shape)
      require(ge(size, 0), "gives a negative size in shape ", meta.shape);
  return result;
}

SymInt dataDependentSize() {
  Shape &symbols = running->result.symbols;
  if (symbols.size() < running->declaredSymbols.size())
    return symbols.emplace_back(running->declaredSymbols[symbols.size()]);
  if (!running->newSymbol)
    refuse("has a size that depends on data, which '", attr::symbols.str(), "' must name");
  return symbols.emplace_back(running->newSymbol());
}

void detail::requireAtRunTime(Requirement requirement) {
  if (running)
    running->result.requirements.push_back(std::move(requirement));
  else
    Scope::current().guard(requirement);
}

} // namespace atenc::aten
