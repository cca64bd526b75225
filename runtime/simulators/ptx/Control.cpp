// Branches, barriers, special registers, and the instructions that the lanes of a warp do together.

#include "runtime/simulators/ptx/Lanewise.h"

#include <algorithm>

namespace atenc::runtime::cuda::emulator {
namespace {

using Values = std::array<U32, warpSize>;

constexpr std::array<std::string_view, 19> specialNames{
    "%tid.x",       "%tid.y",       "%tid.z",       "%ctaid.x",    "%ctaid.y",
    "%ctaid.z",     "%ntid.x",      "%ntid.y",      "%ntid.z",     "%nctaid.x",
    "%nctaid.y",    "%nctaid.z",    "%laneid",      "%warpid",     "%lanemask_eq",
    "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge"};

U32 coordinateOf(U64 index, const Dimensions &size, std::size_t axis) {
  if (size[1] * size[2] == 1)
    return axis ? 0 : index;
  for (std::size_t inner = 0; inner < axis; ++inner)
    index /= size[inner];
  return index % size[axis];
}

void special(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  const Grid &grid = warp.block().grid;
  std::size_t number = instruction.immediate, axis = number % 3;
  Values values;
  if (number < 3) {
    for (int lane = 0; lane < warpSize; ++lane)
      values[lane] = coordinateOf(warp.threadOf(lane), grid.threads, axis);
  } else if (number < 12) {
    values.fill(number < 6   ? coordinateOf(warp.block().index, grid.blocks, axis)
                : number < 9 ? grid.threads[axis]
                             : grid.blocks[axis]);
  } else {
    for (U32 lane = 0, own = 1; lane < warpSize; ++lane, own <<= 1)
      values[lane] = std::array<U32, 7>{lane,        U32(warp.index()), own, own - 1,
                                        2 * own - 1, -2 * own,          -own}[number - 12];
  }
  warp.commit(instruction.operands[0], values.data(), lanes);
}

void branch(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  warp.jump(lanes, instruction.immediate);
}

void leave(Warp &warp, const Instruction &, LaneMask lanes) { warp.exit(lanes); }

void sleep(Warp &warp, const Instruction &, LaneMask) { warp.notePoll(); }

void trap(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  warp.fault(instruction, std::countr_zero(lanes), "the thread traps");
}

void arrive(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  if (Operand vote = instruction.operands[0])
    warp.block().arrivals.votes += std::popcount(warp.lanesWhere(vote) & lanes);
  warp.arriveAtBarrier(lanes);
}

void barrierResult(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto [threads, votes] = warp.block().lastArrivals;
  Values values;
  values.fill(
      std::array{U32(votes), toLane(votes == threads), toLane(votes > 0)}[instruction.immediate]);
  warp.commit(instruction.operands[0], values.data(), lanes);
}

void activeMask(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Values values;
  values.fill(lanes);
  warp.commit(instruction.operands[0], values.data(), lanes);
}

/// Runs `body` once the lanes of the member mask, which is the first source, have all arrived.
template <Handler body>
void synchronised(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  const auto *masks = warp.lanesOf<U32>(instruction.operands[instruction.resultCount]);
  LaneMask members = 0;
  forEachLane(lanes, [&](int lane) {
    if (!(masks[lane] >> lane & 1))
      warp.fault(instruction, lane, "the thread is not in its own member mask");
    members |= masks[lane];
  });
  if (warp.converge(members))
    body(warp, instruction, lanes);
}

void warpBarrier(Warp &warp, const Instruction &, LaneMask) {
  warp.block().races.passWarpBarrier(warp.index());
}

/// The lane that `lane` reads from, with bit 5 set if the requested lane is within its segment.
template <int mode>
U32 shuffleSource(U32 lane, U32 selector, U32 bounds) {
  int own = static_cast<int>(lane), b = static_cast<int>(selector & 31);
  int segment = static_cast<int>(bounds >> 8 & 31), first = own & segment;
  int limit = first | (static_cast<int>(bounds & 31) & ~segment);
  int source = std::array{own - b, own + b, own ^ b, first | (b & ~segment)}[mode];
  return (mode == 0 ? source >= limit : source <= limit) ? source | 32 : own;
}

bool isInSegment(U32 source) { return source & 32; }

void shuffle(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  const auto &[result, mask, value, source, unused] = instruction.operands;
  const U32 *masks = warp.lanesOf<U32>(mask), *values = warp.lanesOf<U32>(value);
  const U32 *sources = warp.lanesOf<U32>(source);
  Values results;
  for (int lane = 0; lane < warpSize; ++lane) {
    U32 from = sources[lane] & 31;
    results[lane] = (masks[lane] & lanes) >> from & 1 ? values[from] : poison * 0x0101'0101U;
  }
  warp.commit(result, results.data(), lanes);
}

/// Sets each lane's result to `reduce(members, lane)`, where `members` are the active lanes in its
/// member mask.
template <typename Reduce>
void collect(Warp &warp, const Instruction &instruction, LaneMask lanes, Reduce reduce) {
  const auto *masks = warp.lanesOf<U32>(instruction.operands[1]);
  Values results{};
  forEachLane(lanes, [&](int lane) { results[lane] = reduce(masks[lane] & lanes, lane); });
  warp.commit(instruction.operands[0], results.data(), lanes);
}

void vote(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  LaneMask truths = warp.lanesWhere(instruction.operands[2]);
  collect(warp, instruction, lanes, [&](LaneMask members, int) {
    LaneMask ballot = truths & members;
    return std::array{ballot, toLane(ballot == members), toLane(ballot != 0),
                      toLane(ballot == members || !ballot)}[instruction.immediate];
  });
}

void reduce(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  const auto *values = warp.lanesOf<U32>(instruction.operands[2]);
  LaneMask reduced = 0;
  U32 total = 0;
  collect(warp, instruction, lanes, [&](LaneMask members, int) {
    if (std::exchange(reduced, members) != members) {
      total = values[std::countr_zero(members)];
      forEachLane(members & (members - 1),
                  [&](int other) { total = instruction.combine(total, values[other], 0); });
    }
    return total;
  });
}

void matchAny(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Operand value = instruction.operands[2];
  collect(warp, instruction, lanes, [&](LaneMask members, int lane) {
    LaneMask same = 0;
    forEachLane(members, [&](int other) {
      same |= LaneMask{warp.get(value, other) == warp.get(value, lane)} << other;
    });
    return same;
  });
}

bool isEqual(U32 a, U32 b) { return a == b; }

U64 labelIn(Statement &s, std::size_t position) {
  const Term &term = s.argument(position).terms[0];
  if (term.kind != Term::Kind::Label)
    s.refuse();
  return term.value.bits;
}

void emitIndexedBranch(Statement &s) {
  s.takeChoice({"idx"});
  auto targets = s.builder.targetLists.find(labelIn(s, 1));
  if (s.guard.operand || targets == s.builder.targetLists.end())
    s.refuse();
  Operand index = s.source(0, b32);
  for (std::size_t i = 0; i < targets->second.size(); ++i) {
    Operand isChosen = s.compute(lanewise<isEqual>, b32, {index, s.constant(i, b32)});
    s.emit(branch).guard = isChosen;
    s.builder.aimAt(targets->second[i]);
  }
  s.emit(trap);
}

/// Supports only barriers for the whole thread block, so barrier ids can be ignored.
void emitBarrier(Statement &s) {
  if (s.take("warp")) {
    s.takeChoice({"sync"});
    s.emit(synchronised<warpBarrier>, Operand(), {s.source(0, b32)});
    return;
  }
  s.take("cta");
  s.take("aligned");
  bool reduces = s.takeChoice({"sync", "red"});
  if (s.arguments.size() != (reduces ? 3 : 1))
    s.refuse();
  s.emit(arrive, Operand(), {reduces ? s.source(2, b32) : Operand()});
  if (!reduces)
    return;
  s.takeChoice({"u32", "pred"});
  s.emit(barrierResult, s.result(0, b32), {}).immediate =
      static_cast<S64>(s.takeChoice({"popc", "and", "or"}));
}

void emitShuffle(Statement &s) {
  constexpr std::array modes{lanewise<shuffleSource<0>>, lanewise<shuffleSource<1>>,
                             lanewise<shuffleSource<2>>, lanewise<shuffleSource<3>>};
  s.takeChoice({"b32"});
  Operand source =
      s.compute(modes[s.takeChoice({"up", "down", "bfly", "idx"})], b32,
                {readSpecial(s, *specialNamed("%laneid")), s.source(2, b32), s.source(3, b32)});
  s.emit(synchronised<shuffle>, s.result(0, b32), {s.source(4, b32), s.source(1, b32), source});
  if (s.argument(0).count > 1)
    s.emit(lanewise<isInSegment>, s.result(s.argument(0).terms[1], b32), {source});
}

/// `vote`, `redux` or `match`.
void emitCollective(Statement &s) {
  Type type = s.takeType();
  Instruction &instruction =
      s.emit(synchronised<vote>, s.result(0, b32),
             {s.source(2, b32), s.source(1, s.name() == "match" ? type : b32)});
  if (s.name() == "vote") {
    instruction.immediate = static_cast<S64>(s.takeChoice({"ballot", "all", "any", "uni"}));
  } else if (s.name() == "redux") {
    instruction.run = synchronised<reduce>;
    instruction.combine = takeCombiner(s, type);
  } else {
    s.takeChoice({"any"});
    instruction.run = synchronised<matchAny>;
  }
}

} // namespace

std::optional<U64> specialNamed(std::string_view name) {
  const auto *found = std::ranges::find(specialNames, name);
  return found == specialNames.end() ? std::nullopt : std::optional(found - specialNames.begin());
}

Operand readSpecial(Statement &s, U64 number) {
  Operand value = s.compute(special, b32, {});
  s.builder.kernel.code.back().immediate = static_cast<S64>(number);
  return value;
}

bool decodeControl(Statement &s) {
  std::string_view name = s.name();
  if (name == "bra") {
    s.take("uni");
    s.emit(branch);
    s.builder.aimAt(labelIn(s, 0));
  } else if (name == "brx") {
    s.take("uni");
    emitIndexedBranch(s);
  } else if (name == "exit" || name == "trap") {
    s.emit(name == "exit" ? leave : trap);
  } else if (name == "nanosleep") {
    s.takeType();
    s.emit(sleep);
  } else if (name == "bar" || name == "barrier") {
    emitBarrier(s);
  } else if (name == "activemask") {
    s.takeChoice({"b32"});
    s.emit(activeMask, s.result(0, b32), {});
  } else if (name == "shfl" && s.take("sync")) {
    emitShuffle(s);
  } else if ((name == "vote" || name == "redux" || name == "match") && s.take("sync")) {
    emitCollective(s);
  } else {
    return false;
  }
  return true;
}

} // namespace atenc::runtime::cuda::emulator
