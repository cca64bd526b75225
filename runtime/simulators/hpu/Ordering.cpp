#include "runtime/simulators/hpu/Ordering.h"

#include "runtime/base/Error.h"

#include <algorithm>

namespace atenc::runtime::hpu {

static std::size_t indexOf(Engine engine) { return static_cast<std::size_t>(engine); }

void Ordering::signal(Engine engine, std::int64_t object) {
  Clock &clock = objects_[object] = finished_[indexOf(engine)];
  clock[indexOf(engine)] = issued_[indexOf(engine)];
}

void Ordering::wait(Engine engine, std::int64_t object) {
  Clock &known = finished_[indexOf(engine)];
  std::ranges::transform(known, objects_[object], known.begin(), std::ranges::max);
}

std::vector<Ordering::Uses *> Ordering::usesOf(const Operand &tensor) {
  Memory &memory = tensor.inSram ? sram_ : hbm_;
  auto splitAt = [&](std::uint64_t address) {
    return memory.try_emplace(address, std::prev(memory.upper_bound(address))->second).first;
  };
  std::vector<Uses *> uses;
  for (auto at = splitAt(tensor.begin), end = splitAt(tensor.end); at != end; ++at)
    uses.push_back(&at->second);
  return uses;
}

void Ordering::expectFinished(Engine engine, const Clock &jobs, std::string_view access,
                              std::string_view earlierAccess, const Operand &tensor) const {
  for (std::size_t other = 0; other < engineCount; ++other)
    if (other != indexOf(engine) && jobs[other] > finished_[indexOf(engine)][other])
      fail(StatusCode::InvalidModel, "no synchronisation orders its ", access, " of ",
           tensor.inSram ? "SRAM" : "HBM", " after the ", earlierAccess, " by job ", jobs[other],
           " of the ", nameOf(static_cast<Engine>(other)));
}

Clock Ordering::issue(Engine engine, const Operands &tensors) {
  std::size_t own = indexOf(engine);
  Clock needed = finished_[own];
  std::size_t number = ++issued_[own];
  for (const Operand &tensor : tensors) {
    bool writes = &tensor == &tensors.back(), wasWritten = false;
    for (Uses *uses : usesOf(tensor)) {
      expectFinished(engine, uses->writes, writes ? "write" : "read", "write", tensor);
      if (writes) {
        expectFinished(engine, uses->reads, "write", "read", tensor);
        uses->writes[own] = number;
        continue;
      }
      uses->reads[own] = number;
      wasWritten |= uses->writes != Clock{};
      // An engine overlaps its own jobs, but not a job with an earlier one whose result it reads.
      needed[own] = std::max(needed[own], uses->writes[own]);
    }
    if (tensor.inSram && !writes && !wasWritten && !tensor.isEmpty())
      fail(StatusCode::InvalidModel, "it reads SRAM that no earlier job writes");
  }
  return needed;
}

} // namespace atenc::runtime::hpu
