#include "lib/targets/cpu/transforms/Windows.h"

#include "dialects/aten/Expr.h"
#include "dialects/kernel/analysis/Simplify.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using atenc::kernel::Loop;

namespace atenc::cpu {

std::optional<Windows> Windows::of(Value element, const kernel::Loops &loops) {
  Windows windows;
  if (!windows.gather(element))
    return std::nullopt;
  kernel::Loops left = kernel::loopsUsedBy(windows.expressions_, loops);
  while (!left.empty()) {
    Loop loop = left.front();
    left.erase(left.begin());
    SymInt index = loop.index();
    for (auto tap = left.begin(); tap != left.end(); ++tap) {
      if (std::optional<SymInt> combined = windows.collapse(loop, *tap)) {
        index = *combined;
        left.erase(tap);
        break;
      }
    }
    windows.domain_.push_back(loop);
    windows.position_ = windows.position_ * loop.extent + index;
  }
  return windows.point_.empty() ? std::nullopt : std::optional(std::move(windows));
}

bool Windows::gather(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || ops_.contains(op))
    return true;
  if (isa<kernel::SweepOp, kernel::ScanOp, kernel::ContractOp, kernel::CallOp>(op) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) { return gather(operand); }))
    return false;
  ops_.insert(op);
  llvm::append_range(expressions_, kernel::expressionsIn(op));
  return true;
}

std::optional<SymInt> Windows::collapse(Loop &place, const Loop &tap) {
  for (auto [coarse, fine] : {std::pair(place, tap), std::pair(tap, place)}) {
    // Reflected padding has no strides to tell the step by.
    int64_t step = 1;
    for (const SymInt &expression : expressions_)
      if (SymInt unit = expression.strideOf(fine.name).value_or(0); unit != 0)
        step = floorDiv(expression.strideOf(coarse.name).value_or(0), unit).constant().value_or(0);
    SymInt index = step * coarse.index() + fine.index();
    kernel::Point combined{{coarse.name, 0}, {fine.name, index}};
    if (step < 1 || step >= kernel::typicalValue(fine.extent) || !gt(tap.extent, 0).isTrue() ||
        (step > 1 && !ge(fine.extent, step).isTrue()) ||
        llvm::any_of(
            expressions_, [&](const SymInt &each) { return kernel::at(each, combined) != each; }))
      continue;
    place.extent = (step * (coarse.extent - 1) + fine.extent) * gt(place.extent, 0);
    point_[coarse.name] = 0;
    point_[fine.name] = place.index();
    return index;
  }
  return std::nullopt;
}

kernel::CallOp Windows::buildImage(Type type) const {
  auto owner = ops_.back()->getParentOfType<kernel::CallOp>();
  MLIRContext *context = owner.getContext();
  using enum DType;
  constexpr std::array dtypes{Bool, I8, I16, I32, I64, F16, BF16, F32, F64};
  DType dtype = *llvm::find_if(
      dtypes, [&](DType each) { return kernel::elementTypeOf(each, context) == type; });

  ImplicitLocOpBuilder builder(owner.getLoc(), owner);
  aten::Meta meta{{imageSize()}, dtype, aten::hostDevice.str()};
  auto call =
      kernel::CallOp::create(builder, meta.type(context), owner.getInputs(), nullptr, domain_,
                             /*ordered=*/false, nullptr, nullptr);
  Block *body = builder.createBlock(&call.getRegion());
  IRMapping copies;
  for (Value buffer : owner.getBody()->getArguments().drop_back())
    copies.map(buffer, body->addArgument(buffer.getType(), buffer.getLoc()));
  Value image =
      body->addArgument(kernel::BufferType::get(context, type, imageSize()), call.getLoc());
  for (Operation *op : ops_)
    kernel::moveTo(builder.clone(*op, copies), point_);
  Value element = copies.lookup(ops_.back()->getResult(0));
  if (element.getType() != type)
    element = arith::ExtFOp::create(builder, type, element);
  Value position = kernel::IndexOp::create(builder, kernel::positionIn(domain_),
                                           builder.getArrayAttr({}), ValueRange());
  kernel::StoreOp::create(builder, element, image, position, nullptr);
  kernel::simplifyKernel(call);
  return call;
}

} // namespace atenc::cpu
