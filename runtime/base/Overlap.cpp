#include "runtime/base/Overlap.h"

#include <algorithm>
#include <map>

namespace atenc::runtime {
namespace {

/// A dimension along which an address can advance by up to `count` steps of `stride` bytes.
struct Axis {
  std::int64_t stride, count;
};

/// Whether steps along `axes`, sorted by decreasing stride, can sum to `distance`. `reach` is the
/// largest possible sum. The problem is NP-hard, but slices of one tensor leave only a choice or
/// two per axis. Once `budget` is spent, the answer is conservatively true.
bool mayReach(std::span<const Axis> axes, std::int64_t reach, std::int64_t distance, int &budget) {
  if (axes.empty())
    return distance == 0;
  auto [stride, count] = axes.front();
  reach -= stride * count;
  for (std::int64_t steps = std::min(count, distance / stride);
       steps >= 0 && distance - steps * stride <= reach; --steps, --budget)
    if (budget <= 0 || mayReach(axes.subspan(1), reach, distance - steps * stride, budget))
      return true;
  return false;
}

} // namespace

bool mayOverlapItself(Sizes shape, Sizes strides) {
  if (std::ranges::find(shape, 0) != shape.end())
    return false;
  // Each stride must exceed the largest offset that the smaller strides reach together.
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    std::int64_t reach = 0;
    for (std::size_t other = 0; other < shape.size(); ++other)
      if (other != dim && strides[other] <= strides[dim])
        reach += (shape[other] - 1) * strides[other];
    if (shape[dim] > 1 && strides[dim] <= reach)
      return true;
  }
  return false;
}

bool mayShareElements(const Tensor &lhs, const Tensor &rhs) {
  // Walk up from the first byte of `lhs` and down from the last of `rhs`, and try to meet.
  std::int64_t lhsBytes = std::ssize(memoryOf(lhs)), rhsBytes = std::ssize(memoryOf(rhs));
  std::int64_t distance = reinterpret_cast<std::intptr_t>(rhs.data()) + rhsBytes - 1 -
                          reinterpret_cast<std::intptr_t>(lhs.data());
  std::int64_t reach = lhsBytes - 1 + rhsBytes - 1;
  if (lhsBytes == 0 || rhsBytes == 0 || distance < 0 || distance > reach)
    return false;

  std::map<std::int64_t, std::int64_t, std::greater<>> counts;
  for (const Tensor *tensor : {&lhs, &rhs}) {
    std::int64_t width = bytesOf(tensor->dtype());
    counts[1] += width - 1;
    for (std::size_t dim = 0; dim < tensor->shape().size(); ++dim)
      if (tensor->shape()[dim] > 1 && tensor->strides()[dim] > 0)
        counts[tensor->strides()[dim] * width] += tensor->shape()[dim] - 1;
  }
  std::vector<Axis> axes;
  axes.reserve(counts.size());
  for (auto [stride, count] : counts)
    axes.push_back({stride, count});
  int budget = 100'000;
  return mayReach(axes, reach, distance, budget);
}

} // namespace atenc::runtime
