// Loads, stores and atomics. Each takes effect at once, so memory orderings and fences are no-ops.

#include "runtime/simulators/ptx/Addresses.h"
#include "runtime/simulators/ptx/Halves.h"
#include "runtime/simulators/ptx/Lanewise.h"

#include <cmath>
#include <cstring>

namespace atenc::runtime::cuda::emulator {
namespace {

template <typename T, typename Lane>
void load(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  int count = instruction.resultCount;
  Places places;
  // Every lane reads the same parameter.
  bool isUniform = instruction.space == Space::Param &&
                   instruction.operands[count].bank == Operand::Bank::Constant;
  locate(warp, instruction, instruction.operands[count], isUniform ? 1 : lanes, false, places);
  for (int element = 0; element < count; ++element) {
    auto valueAt = [&](int lane) {
      T value;
      std::memcpy(&value, places[lane] + element * sizeof(T), sizeof(T));
      return static_cast<Lane>(value);
    };
    if (isUniform) {
      std::array<Lane, warpSize> values;
      values.fill(valueAt(0));
      warp.commit(instruction.operands[element], values.data(), lanes);
    } else {
      Lane *results = warp.lanesOf<Lane>(instruction.operands[element]);
      forEachLane(lanes, [&](int lane) { results[lane] = valueAt(lane); });
    }
  }
  if (instruction.isStrong)
    warp.notePoll();
}

template <typename T>
void store(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Places places;
  locate(warp, instruction, instruction.operands[0], lanes, true, places);
  for (std::size_t element = 0; element < instruction.bytes / sizeof(T); ++element)
    forEachLane(lanes, [&, source = instruction.operands[element + 1]](int lane) {
      auto value = static_cast<T>(warp.get(source, lane));
      std::memcpy(places[lane] + element * sizeof(T), &value, sizeof(T));
    });
}

void update(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  const auto &[result, address, b, c, unused] = instruction.operands;
  Places places;
  locate(warp, instruction, address, lanes, true, places);
  // The order of lanes is as unspecified as that of warps, so start at a random lane.
  int first = static_cast<int>(warp.block().machine.random() % warpSize);
  for (LaneMask rest = std::rotr(lanes, first); rest; rest &= rest - 1) {
    int lane = (std::countr_zero(rest) + first) % warpSize;
    U64 old = 0;
    std::memcpy(&old, places[lane], instruction.bytes);
    U64 updated = instruction.combine(old, warp.get(b, lane), warp.get(c, lane));
    if (std::memcmp(places[lane], &updated, instruction.bytes) != 0)
      warp.block().idleSteps = 0;
    std::memcpy(places[lane], &updated, instruction.bytes);
    warp.set(result, lane, old);
  }
  warp.notePoll();
}

// clang-format off
U64 add(U64 a, U64 b, U64) { return a + b; }
U64 bitAnd(U64 a, U64 b, U64) { return a & b; }
U64 bitOr(U64 a, U64 b, U64) { return a | b; }
U64 bitXor(U64 a, U64 b, U64) { return a ^ b; }
U64 exchange(U64, U64 b, U64) { return b; }
U64 increment(U64 a, U64 b, U64) { return a >= b ? 0 : a + 1; }
U64 decrement(U64 a, U64 b, U64) { return a == 0 || a > b ? b : a - 1; }
template <typename T> U64 minimum(U64 a, U64 b, U64) { return std::min(T(a), T(b)); }
template <typename T> U64 maximum(U64 a, U64 b, U64) { return std::max(T(a), T(b)); }
template <typename T> U64 swapIfEqual(U64 a, U64 b, U64 c) { return T(a) == T(b) ? c : a; }
U64 addF64(U64 a, U64 b, U64) { return toLane(fromLane<double>(a) + fromLane<double>(b)); }
U64 addF32(U64 a, U64 b, U64) { return toLane(fromLane<float>(a) + fromLane<float>(b)); }
U64 flushed(U64 a) { return a & 0x7f80'0000 ? a : a & 0x8000'0000; }
U64 addFlushed(U64 a, U64 b, U64) { return flushed(addF32(flushed(a), flushed(b), 0)); }
U64 offset(U64 a, U64 b) { return a + b; }
// clang-format on

/// Adds a packed pair of 16-bit floats. For a single one, the upper half is not stored.
template <typename Format>
U64 addHalves(U64 a, U64 b, U64) {
  auto sum = [](U64 x, U64 y) -> U64 {
    return Format::narrow(Format::widen(x) + Format::widen(y));
  };
  return sum(a, b) | sum(a >> 16, b >> 16) << 16;
}

Space takeSpace(Statement &s) {
  constexpr std::array spaces{Space::Global, Space::Global, Space::Shared,
                              Space::Shared, Space::Local,  Space::Param};
  auto choice = s.takeOneOf({"global", "const", "shared", "shared::cta", "local", "param"});
  return choice ? spaces[*choice] : Space::Generic;
}

/// Decodes what all memory instructions share: type, state space, vector width and address.
class Access {
public:
  Access(Statement &s, std::size_t addressPosition)
      : type(s.takeType()), s_(s), space_(takeSpace(s)) {
    count = s.take("v4") ? 4 : s.take("v2") ? 2 : 1;
    isStrong_ = s.takeOneOf({"volatile", "relaxed", "acquire", "release", "acq_rel"}).has_value();
    s.takeOneOf({"cta", "gpu", "sys"});
    while (s.takeOneOf({"weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::evict_normal",
                        "L1::evict_first", "L1::evict_last", "L1::no_allocate", "L2::64B",
                        "L2::128B", "L2::256B"}))
      ;
    const Term &term = s.argument(addressPosition).terms[0];
    address = s.operandOf(term, b64);
    offset_ = s.argument(addressPosition).offset;
    if (term.kind == Term::Kind::Variable && (space_ == Space::Generic || space_ == Space::Param))
      space_ = term.space;
    if (count * type.bytes > 16 || (space_ == Space::Param && s.name() != "ld"))
      s.refuse();
  }

  bool isShared() const { return space_ == Space::Shared; }

  Instruction &emit(Handler handler, std::span<const Operand> results,
                    std::span<const Operand> sources) {
    Instruction &instruction = s_.emitList(handler, results, sources);
    instruction.space = space_;
    instruction.immediate = offset_;
    instruction.bytes = count * type.bytes;
    instruction.isStrong = isStrong_;
    std::uint32_t &grain = s_.builder.kernel.sharedGrain;
    if (space_ == Space::Shared || space_ == Space::Generic)
      grain = std::min<std::uint32_t>(grain, instruction.bytes);
    return instruction;
  }

  Type type;
  std::size_t count = 1;
  Operand address;

private:
  Statement &s_;
  Space space_;
  bool isStrong_ = false;
  std::int64_t offset_ = 0;
};

template <typename Lane>
Handler loadInto(Type type) {
  constexpr std::array handlers{load<std::uint8_t, Lane>,  load<std::int8_t, Lane>,
                                load<std::uint16_t, Lane>, load<std::int16_t, Lane>,
                                load<U32, Lane>,           load<S32, Lane>,
                                load<U64, Lane>,           load<U64, Lane>};
  return handlers[2 * std::countr_zero(type.bytes) + type.isSigned()];
}

void emitLoad(Statement &s) {
  Access access(s, 1);
  std::array<Operand, 4> results;
  for (std::size_t i = 0; i < access.count; ++i) {
    results[i] = s.result(s.argument(0).terms[i], access.type, true);
    if (results[i].isWide != results[0].isWide)
      s.refuse();
  }
  access.emit(results[0].isWide ? loadInto<U64>(access.type) : loadInto<U32>(access.type),
              std::span(results).first(access.count), std::span(&access.address, 1));
}

void emitStore(Statement &s) {
  Access access(s, 0);
  std::array<Operand, 5> sources{access.address};
  for (std::size_t i = 0; i < access.count; ++i)
    sources[i + 1] = s.operandOf(s.argument(1).terms[i], access.type);
  constexpr std::array handlers{store<std::uint8_t>, store<std::uint16_t>, store<U32>, store<U64>};
  access.emit(handlers[std::countr_zero(access.type.bytes)], {}, sources);
}

void emitAtomic(Statement &s) {
  std::size_t first = s.name() == "atom";
  Access access(s, first);
  Type type = access.type;
  Operand result = s.result(first ? s.argument(0).terms[0] : Term(), type);
  Operand b = s.source(first + 1, type), c = s.has("cas") ? s.source(first + 2, type) : b;
  Combiner combine = takeCombiner(s, type);
  if (access.count != 1)
    s.refuse();
  Instruction &instruction =
      access.emit(update, std::span(&result, 1), std::array{access.address, b, c});
  // A GPU's f32 atomic add flushes subnormals in global memory, but not in shared memory.
  instruction.combine = combine == addF32 && !access.isShared() ? addFlushed : combine;
  instruction.isStrong = true;
}

void emitAddressConversion(Statement &s) {
  bool isToSpace = s.take("to");
  Space space = takeSpace(s);
  Type type = s.takeType();
  if (!type.isWide() || space == Space::Generic || space == Space::Param)
    s.refuse();
  s.emit(lanewise<offset>, s.result(0, type),
         {s.source(1, type), s.constant(isToSpace ? -windowOf(space) : windowOf(space), type)});
}

} // namespace

Combiner takeCombiner(Statement &s, Type type) {
  if (type.isFloat()) {
    s.takeChoice({"add"});
    s.take("noftz");
    if (type.isHalf())
      return type.kind == Type::Kind::Float ? addHalves<F16> : addHalves<BF16>;
    return type.isWide() ? addF64 : addF32;
  }
  constexpr std::array minima{minimum<U32>, minimum<U64>, minimum<S32>, minimum<S64>};
  constexpr std::array maxima{maximum<U32>, maximum<U64>, maximum<S32>, maximum<S64>};
  std::size_t variant = 2 * type.isSigned() + type.isWide();
  Combiner swap = type.bytes == 2 ? swapIfEqual<std::uint16_t> : swapIfEqual<U64>;
  std::array<Combiner, 10> combiners{
      add,       bitAnd,    bitOr,           bitXor,          exchange,
      increment, decrement, minima[variant], maxima[variant], swap};
  return combiners[s.takeChoice(
      {"add", "and", "or", "xor", "exch", "inc", "dec", "min", "max", "cas"})];
}

bool decodeAccess(Statement &s) {
  std::string_view name = s.name();
  if (name == "ld" || name == "ldu") {
    emitLoad(s);
  } else if (name == "st") {
    emitStore(s);
  } else if (name == "atom" || name == "red") {
    emitAtomic(s);
  } else if (name == "cvta") {
    emitAddressConversion(s);
  } else if (name == "membar" || name == "fence") {
    s.takeOneOf({"sc", "acq_rel"});
    s.takeChoice({"cta", "gl", "gpu", "sys"});
  } else {
    return false;
  }
  return true;
}

} // namespace atenc::runtime::cuda::emulator
