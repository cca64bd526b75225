#include "lib/import/regions/Autocast.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/import/Errors.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

using aten::Expr;

using aten::CastPolicy;

std::optional<CastPolicy> policyOf(const aten::OpSchema &op, StringRef device) {
  if (op.autocast.empty())
    return std::nullopt;
  // A plugin's device has its own autocast op lists, so follow the dtypes that PyTorch recorded.
  if (!llvm::is_contained({"cpu", "cuda", "xpu", "mps"}, device))
    return CastPolicy::AsRecorded;
  for (auto [listed, policy] : op.autocast)
    if (listed == device)
      return policy;
  return std::nullopt;
}

bool isEligible(const Expr &operand, StringRef device) {
  return operand && operand.device().split(':').first == device && isFloat(operand.dtype()) &&
         operand.dtype() != DType::F64;
}

} // namespace

Autocast Autocast::inside(const Node &wrapper) const {
  if (wrapper.target != "higher_order.wrap_with_autocast")
    return *this;
  const std::vector<Argument> &settings = wrapper.inputs;
  if (settings.size() < 3 || !settings[0].is(Item::Kind::String) ||
      !settings[2].is(Item::Kind::Bool))
    damaged("expects an autocast region to have a device, a dtype and a flag");
  std::string device(settings[0].items[0].literal.string());
  Autocast inner = *this;
  if (!settings[2].items[0].literal.boolean())
    inner.dtypes_.erase(device);
  else if (settings[1].is(Item::Kind::DType))
    inner.dtypes_[device] = dtypeOf(settings[1].items[0].literal);
  else
    inner.dtypes_.try_emplace(device, device == aten::hostDevice ? DType::BF16 : DType::F16);
  return inner;
}

void Autocast::castOperands(const Node &node, std::optional<DType> recorded,
                            llvm::MutableArrayRef<Expr> operands) const {
  const aten::OpSchema &op = *aten::findSchema(node.target);
  // A private alias, such as `_softmax`, is what an op calls after autocast has run.
  if (node.target.starts_with("aten._") && !op.name.starts_with("aten._"))
    return;
  for (const auto &[device, lower] : dtypes_) {
    std::optional<CastPolicy> policy = policyOf(op, device);
    if (!policy)
      continue;
    auto eligible =
        llvm::make_filter_range(operands, [&](const Expr &x) { return isEligible(x, device); });
    bool hasF32 = llvm::any_of(eligible, [](const Expr &x) { return x.dtype() == DType::F32; });
    DType dtype = lower;
    if (policy == CastPolicy::Float32 || (policy == CastPolicy::Promote && hasF32))
      dtype = DType::F32;
    else if (policy == CastPolicy::AsRecorded)
      dtype = recorded.value_or(lower);
    for (Expr &operand : eligible)
      if (operand.dtype() != dtype)
        operand = Expr(aten::toCopy(operand, dtype).value(), operand.name());
  }
}

} // namespace atenc::importer
