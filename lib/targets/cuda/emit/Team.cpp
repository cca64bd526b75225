#include "lib/targets/cuda/emit/Team.h"

using namespace mlir;
using atenc::kernel::Combiner;

namespace atenc::cuda {

SmallVector<Values, 4> Team::gatherFromWarps(ThreadFrame &frame, const Values &values) const {
  Type type = values.front().getType();
  int64_t together = membersInWarp(), warps = size / together, slots = frame.threads() / together;
  Value memory = frame.borrowShared(std::ssize(values) * slots * Code::bytesOf(type));
  auto slot = [&](size_t value, Int warp) {
    return frame.element(memory, type,
                         (warp * stride) + (frame.thread() % stride) + (value * slots));
  };
  Int own = frame.thread() / (stride * together);
  frame.barrier();
  frame.when(memberIn(frame) % together == together - 1, [&] {
    for (auto [position, value] : llvm::enumerate(values))
      frame.write(slot(position, own), value);
  });
  frame.barrier();

  SmallVector<Values, 4> gathered(values.size());
  for (auto [position, parts] : llvm::enumerate(gathered))
    for (int64_t warp : llvm::seq(warps))
      parts.append(frame.read(slot(position, (own / warps * warps) + warp), type, 1));
  return gathered;
}

Values Team::combine(ThreadFrame &frame, Combiner combiner, Values values) const {
  for (int64_t distance = 1; distance < membersInWarp(); distance *= 2)
    for (Value &value : values)
      value =
          codegen::combine(frame, combiner, value,
                           frame.shuffle(value, ThreadFrame::Partner::Opposite, distance * stride));
  if (size == membersInWarp())
    return values;
  return llvm::map_to_vector(gatherFromWarps(frame, values), [&](const Values &parts) {
    Value total = parts.front();
    for (Value part : llvm::drop_begin(parts))
      total = codegen::combine(frame, combiner, total, part);
    return total;
  });
}

SmallVector<Team::Scanned> Team::scan(ThreadFrame &frame, Combiner combiner, Values values) const {
  int64_t together = membersInWarp();
  Value identity = codegen::identityOf(frame, combiner, values.front().getType());
  Int place = memberIn(frame) % together;
  auto earlier = [&](Value value, int64_t distance) {
    if (together == 1)
      return identity;
    return frame.select(place < distance, identity,
                        frame.shuffle(value, ThreadFrame::Partner::Earlier, distance * stride));
  };
  SmallVector<Scanned> results;
  for (Value &value : values) {
    for (int64_t distance = 1; distance < together; distance *= 2)
      value = codegen::combine(frame, combiner, earlier(value, distance), value);
    results.push_back({earlier(value, 1), value});
  }

  if (size == together) {
    Int last = (frame.threadInBlock() | ((size - 1) * stride)) % warpSize;
    for (Scanned &result : results)
      if (size > 1)
        result.total = frame.shuffle(result.total, ThreadFrame::Partner::Numbered, last);
    return results;
  }
  Int ownWarp = memberIn(frame) / together;
  for (auto [result, parts] : llvm::zip_equal(results, gatherFromWarps(frame, values))) {
    Value warpsBefore = identity;
    result.total = parts.front();
    for (int64_t warp : llvm::seq<int64_t>(1, std::ssize(parts))) {
      warpsBefore = frame.select(ownWarp == warp, result.total, warpsBefore);
      result.total = codegen::combine(frame, combiner, result.total, parts[warp]);
    }
    result.before = codegen::combine(frame, combiner, warpsBefore, result.before);
  }
  return results;
}

} // namespace atenc::cuda
