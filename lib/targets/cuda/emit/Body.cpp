#include "lib/targets/cuda/emit/Body.h"

#include "lib/targets/cuda/arch/DeviceCode.h"

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cuda {

Shape Walk::extents() const {
  Shape extents = kernel::extentsOf(loops);
  if (!extents.empty())
    extents.back() = ceilDiv(extents.back(), width);
  return extents;
}

/// Roughly the instructions that an op becomes.
static int64_t lengthOf(Operation *op) {
  if (isa<arith::ConstantOp, kernel::YieldOp, kernel::SweepOp>(op))
    return 0;
  if (!kernel::isCostly(op) && !isa<arith::RemFOp>(op))
    return isa<kernel::LoadOp, kernel::ScanOp>(op) ? 4 : 1;
  bool isShort = op->getResult(0).getType().getIntOrFloatBitWidth() <= 32 &&
                 isa<math::ExpOp, math::Exp2Op, math::SqrtOp, math::RsqrtOp, math::LogOp,
                     math::TanhOp, math::ErfOp>(op);
  return isShort ? 12 : 120;
}

Body::Body(kernel::CallOp call) : call_(call), domain_(call.getDomain()), dependence_(call) {
  constexpr int64_t mostInstructions = 3200, mostRegisterBytes = 128;
  int64_t length = 1, bytes = 4;
  block().walk([&](Operation *op) {
    length += lengthOf(op);
    if (isa<kernel::ScanOp>(op))
      bytes = 8;
  });
  for (const Access &access : accessesIn(block()))
    bytes = std::max(bytes, access.bytes());
  mostPointsAtOnce_ = static_cast<int64_t>(llvm::bit_floor<uint64_t>(
      std::clamp(mostInstructions / length, {1}, mostRegisterBytes / bytes)));
}

std::optional<SymInt> Body::strideOf(const Access &access, const Loop &loop) const {
  return dependence_.strideOf(access, loop.name);
}

std::optional<SymInt> Body::startOfRun(const Access &access, const Loop &loop) const {
  if (strideOf(access, loop) != SymInt(1))
    return std::nullopt;
  return access.position.substitute(loop.name, 0);
}

Walk Body::walkOver(const Loops &loops, ArrayRef<Access> accesses,
                    const Assumptions &assumptions) const {
  if (loops.empty())
    return {};
  const Loop &last = loops.back();
  int64_t widest = 1;
  for (const Access &access : accesses)
    if (startOfRun(access, last))
      widest = std::max(widest, access.bytes());

  for (int64_t width = std::min(vectorBytes / widest, mostPointsAtOnce_); width > 1; width /= 2) {
    // Skip a width that does not divide a short row: partial groups would leave threads idle.
    if (mod(last.extent, width) != 0 && last.extent.range().max < 8 * width)
      continue;
    int64_t together = 0, apart = 0;
    bool storesTogether = true;
    for (const Access &access : accesses) {
      if (strideOf(access, last) == SymInt(0))
        continue;
      std::optional<SymInt> start = startOfRun(access, last);
      bool isAligned = start && assumptions.couldBeMultiple(*start, width);
      ++(isAligned ? together : apart);
      storesTogether &= isAligned || !access.isStore();
    }
    if (storesTogether && together > 0 && together >= apart)
      return {loops, width};
  }
  return {loops};
}

int64_t Body::coalescingAlong(const Loop &loop, ArrayRef<Access> accesses) const {
  constexpr int64_t widestUsefulStride = 4;
  int64_t score = 0;
  for (const Access &access : accesses) {
    int64_t stride = std::abs(strideOf(access, loop).value_or(0).constant().value_or(0));
    if (stride != 0 && stride <= widestUsefulStride)
      score += access.bytes() * std::min(kernel::typicalValue(loop.extent), warpSize) / stride;
  }
  return score;
}

Assumptions::Speculation Body::speculation() const {
  bool divides = domain_.size() > 1;
  for (auto sweep : call().getOps<kernel::SweepOp>())
    divides |= sweep.getLoops().size() > 1 || !sweep.getOps<kernel::ScanOp>().empty();
  for (const SymInt &expression : kernel::expressionsIn(call_))
    for (const Term &term : expression.terms())
      divides |= llvm::any_of(term.factors, [](const auto &atom) {
        return atom->kind == Atom::Kind::FloorDiv || atom->kind == Atom::Kind::Mod;
      });
  return {.onAlignment = true, .onNarrowness = divides};
}

} // namespace atenc::cuda
