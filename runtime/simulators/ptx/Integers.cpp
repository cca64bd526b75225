// Integer, bit and predicate instructions. 16-bit operations are computed in 32 bits.

#include "runtime/simulators/ptx/Lanewise.h"

#include <algorithm>

namespace atenc::runtime::cuda::emulator {
namespace {

template <typename T>
constexpr U32 widthOf = 8 * sizeof(T);
template <typename T>
using Unsigned = std::make_unsigned_t<T>;

// clang-format off
template <typename T> T add(T a, T b) { return a + b; }
template <typename T> T subtract(T a, T b) { return a - b; }
template <typename T> T multiply(T a, T b) { return a * b; }
template <typename T> T multiplyAdd(T a, T b, T c) { return a * b + c; }
template <typename T> T negative(T a) { return T{0} - a; }
template <typename T> Unsigned<T> magnitude(T a) { return a < 0 ? -Unsigned<T>(a) : a; }
template <typename T> T minimum(T a, T b) { return std::min(a, b); }
template <typename T> T maximum(T a, T b) { return std::max(a, b); }
template <typename T> T bitAnd(T a, T b) { return a & b; }
template <typename T> T bitOr(T a, T b) { return a | b; }
template <typename T> T bitXor(T a, T b) { return a ^ b; }
template <typename T> T bitNot(T a) { return ~a; }
template <typename T> T isZero(T a) { return a == 0; }
template <typename T> T shiftLeft(T a, U32 b) { return b < widthOf<T> ? a << b : 0; }
template <typename T> T select(T a, T b, U32 predicate) { return predicate ? a : b; }
template <typename T> U32 countOnes(T a) { return std::popcount(a); }
template <typename T> U32 leadingZeros(T a) { return std::countl_zero(a); }
template <typename T> bool isLess(T a, T b) { return a < b; }
template <typename T> bool isAtMost(T a, T b) { return a <= b; }
template <typename T> bool isEqual(T a, T b) { return a == b; }
template <typename T> bool differs(T a, T b) { return a != b; }
template <typename T, typename Wide> Wide multiplyWide(T a, T b) { return Wide{a} * b; }
template <typename T> T addCarry(T a, T b, U32 carry) { return a + b + (carry & 1); }
template <typename T> T subtractBorrow(T a, T b, U32 borrow) { return a - b - (borrow & 1); }
template <typename T> bool carries(T a, T b, U32 carry) { return carry ? a >= T(~b) : a > T(~b); }
template <typename T> bool borrows(T a, T b, U32 borrow) { return borrow ? a <= b : a < b; }
// clang-format on

template <typename T>
T multiplyHigh(T a, T b) {
  using Product = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return static_cast<T>(Product{a} * b >> widthOf<T>);
}

/// PTX leaves the result of dividing by zero open. GPUs give all ones.
template <typename T, bool wantsRemainder>
T divide(T a, T b) {
  if (b == 0)
    return ~T{0};
  if (std::is_signed_v<T> && b == T(-1))
    return wantsRemainder ? 0 : -Unsigned<T>(a);
  return wantsRemainder ? a % b : a / b;
}

template <typename T>
T shiftRight(T a, U32 b) {
  return b < widthOf<T> ? a >> b : a >> (widthOf<T> - 1) >> 1;
}

template <typename T>
Unsigned<T> addDistance(T a, T b, Unsigned<T> c) {
  return c + Unsigned<T>(std::max(a, b)) - Unsigned<T>(std::min(a, b));
}

template <typename T>
T reverseBits(T a) {
  T reversed = 0;
  for (U32 bit = 0; bit < widthOf<T>; ++bit, a >>= 1)
    reversed = reversed << 1 | (a & 1);
  return reversed;
}

template <typename T, bool asShift>
U32 findLeadingBit(T a) {
  U32 zeros = std::countl_zero(Unsigned<T>(a < 0 ? ~a : a));
  return zeros == widthOf<T> ? ~0U : asShift ? zeros : widthOf<T> - 1 - zeros;
}

template <typename T>
T extractField(T a, U32 position, U32 length) {
  U32 unused = widthOf<T> - std::min(length & 0xff, widthOf<T>);
  return shiftRight<T>(shiftLeft<Unsigned<T>>(shiftRight(a, position & 0xff), unused), unused);
}

template <typename T>
T insertField(T field, T into, U32 position, U32 length) {
  T mask = shiftLeft<T>(shiftLeft<T>(1, length & 0xff) - 1, position & 0xff);
  return (into & ~mask) | (shiftLeft(field, position & 0xff) & mask);
}

U32 permute(U32 a, U32 b, U32 selectors) {
  U32 result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    U32 byte = (U64{b} << 32 | a) >> 8 * (selectors & 7) & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

template <bool isLeft, bool wraps>
U32 funnelShift(U32 low, U32 high, U32 count) {
  count = wraps ? count & 31 : std::min(count, 32U);
  return (U64{high} << 32 | low) >> (isLeft ? 32 - count : count);
}

U32 lookUpLogic(U32 a, U32 b, U32 c, U32 table) {
  U32 result = 0;
  for (int row = 0; row < 8; ++row)
    result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c) & -(table >> row & 1);
  return result;
}

/// One handler for each of u32, u64, s32 and s64.
struct Handlers {
  std::array<Handler, 4> byType;
  Handler of(Type type) const { return byType[2 * type.isSigned() + type.isWide()]; }
};

#define BY_WIDTH(f)                                                                                \
  Handlers {                                                                                       \
    {                                                                                              \
      lanewise<f<U32>>, lanewise<f<U64>>, lanewise<f<U32>>, lanewise<f<U64>>                       \
    }                                                                                              \
  }
#define BY_TYPE(f, ...)                                                                            \
  Handlers {                                                                                       \
    {                                                                                              \
      lanewise<f<U32 __VA_OPT__(, ) __VA_ARGS__>>, lanewise<f<U64 __VA_OPT__(, ) __VA_ARGS__>>,    \
          lanewise<f<S32 __VA_OPT__(, ) __VA_ARGS__>>, lanewise<f<S64 __VA_OPT__(, ) __VA_ARGS__>> \
    }                                                                                              \
  }

/// An instruction that maps to a single handler.
struct Simple {
  Handlers handlers;
  /// One letter for the result and for each source: `w` is 32 bits, `t` has the instruction's type,
  /// and `x` is like `t`, but a 16-bit value must first be extended to 32 bits.
  std::string_view operands;
};

const std::unordered_map<std::string_view, Simple> simpleInstructions{
    {"add", {BY_WIDTH(add), "ttt"}},
    {"sub", {BY_WIDTH(subtract), "ttt"}},
    {"div", {BY_TYPE(divide, false), "txx"}},
    {"rem", {BY_TYPE(divide, true), "txx"}},
    {"neg", {BY_WIDTH(negative), "tt"}},
    {"abs", {{{nullptr, nullptr, lanewise<magnitude<S32>>, lanewise<magnitude<S64>>}}, "tx"}},
    {"min", {BY_TYPE(minimum), "txx"}},
    {"max", {BY_TYPE(maximum), "txx"}},
    {"sad", {BY_TYPE(addDistance), "txxt"}},
    {"and", {BY_WIDTH(bitAnd), "ttt"}},
    {"or", {BY_WIDTH(bitOr), "ttt"}},
    {"xor", {BY_WIDTH(bitXor), "ttt"}},
    {"not", {BY_WIDTH(bitNot), "tt"}},
    {"cnot", {BY_WIDTH(isZero), "tx"}},
    {"shl", {BY_WIDTH(shiftLeft), "ttw"}},
    {"shr", {BY_TYPE(shiftRight), "txw"}},
    {"selp", {BY_WIDTH(select), "tttw"}},
    {"popc", {BY_WIDTH(countOnes), "wt"}},
    {"clz", {BY_WIDTH(leadingZeros), "wt"}},
    {"brev", {BY_WIDTH(reverseBits), "tt"}},
    {"bfe", {BY_TYPE(extractField), "ttww"}},
    {"bfi", {BY_WIDTH(insertField), "tttww"}},
    {"prmt", {{{lanewise<permute>}}, "tttt"}},
    {"lop3", {{{lanewise<lookUpLogic>}}, "ttttt"}},
};

Operand extended(Statement &s, std::size_t position, Type type) {
  return resize(s, s.source(position, type), type, type.isWide());
}

void emitSimple(Statement &s, const Simple &simple) {
  Type type = s.takeType();
  std::array<Operand, 4> sources;
  for (std::size_t i = 1; i < simple.operands.size(); ++i) {
    char letter = simple.operands[i];
    sources[i - 1] = letter == 'x' ? extended(s, i, type) : s.source(i, letter == 'w' ? b32 : type);
  }
  Operand result = s.result(0, simple.operands[0] == 'w' ? b32 : type);
  s.emitList(simple.handlers.of(type), std::span(&result, 1), sources);
}

/// Emits the `.lo`, `.hi` or `.wide` part of a multiplication. `type` becomes the result's type.
Operand emitProduct(Statement &s, Type &type) {
  Operand a = extended(s, 1, type), b = extended(s, 2, type);
  if (s.take("lo"))
    return s.compute(BY_WIDTH(multiply).of(type), type, {a, b});
  bool isWide = s.take("wide");
  if (isWide ? type.isWide() : !s.take("hi"))
    s.refuse();
  if (type.bytes == 2) {
    Operand product = s.compute(lanewise<multiply<U32>>, b32, {a, b});
    return isWide ? product : highHalf(s, product);
  }
  if (!isWide)
    return s.compute(BY_TYPE(multiplyHigh).of(type), type, {a, b});
  type.bytes = 8;
  return s.compute(type.isSigned() ? lanewise<multiplyWide<S32, S64>>
                                   : lanewise<multiplyWide<U32, U64>>,
                   type, {a, b});
}

/// a + b or a - b, with the carry flag as the instruction reads and writes it.
void emitWithCarry(Statement &s, Type type, Operand a, Operand b, bool subtracts) {
  Operand carry = s.name().ends_with('c') ? s.builder.carry : s.constant(0, b32);
  Operand sum = s.compute((subtracts ? BY_WIDTH(subtractBorrow) : BY_WIDTH(addCarry)).of(type),
                          type, {a, b, carry});
  if (s.take("cc"))
    s.emit((subtracts ? BY_WIDTH(borrows) : BY_WIDTH(carries)).of(type), s.builder.carry,
           {a, b, carry});
  s.emit(BY_WIDTH(identity).of(type), s.result(0, type), {sum});
}

void emitMultiplication(Statement &s) {
  Type type = s.takeType();
  bool usesCarry = s.name() == "madc" || s.has("cc");
  if (s.name() == "mad" && !usesCarry && s.take("lo")) {
    s.emit(BY_WIDTH(multiplyAdd).of(type), s.result(0, type),
           {s.source(1, type), s.source(2, type), s.source(3, type)});
    return;
  }
  Operand product = emitProduct(s, type);
  if (s.name() == "mul")
    s.deliver(product, s.result(0, type));
  else if (usesCarry)
    emitWithCarry(s, type, product, s.source(3, type), false);
  else
    s.emit(BY_WIDTH(add).of(type), s.result(0, type), {product, s.source(3, type)});
}

void emitComparison(Statement &s) {
  std::optional<Type> setType = s.name() == "set" ? std::optional(s.takeType()) : std::nullopt;
  Type type = s.takeType();
  std::size_t relation = s.takeChoice({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  Operand a = extended(s, 1, type), b = extended(s, 2, type);
  Handlers handlers = relation == 0 ? BY_WIDTH(isEqual) : BY_WIDTH(differs);
  if (relation >= 2) {
    handlers = relation % 2 ? BY_TYPE(isAtMost) : BY_TYPE(isLess);
    if (relation % 4 < 2)
      std::swap(a, b);
  }
  deliverComparison(s, s.compute(handlers.of(type), b32, {a, b}), setType);
}

} // namespace

Operand negate(Statement &s, Operand predicate) {
  return s.compute(lanewise<bitNot<U32>>, b32, {predicate});
}

void deliverComparison(Statement &s, Operand truth, std::optional<Type> setType) {
  std::optional<std::size_t> logic = s.takeOneOf({"and", "or", "xor"});
  Operand other = logic ? s.source(3, b32) : Operand();
  auto combine = [&](Operand value) {
    constexpr std::array handlers{lanewise<bitAnd<U32>>, lanewise<bitOr<U32>>,
                                  lanewise<bitXor<U32>>};
    return logic ? s.compute(handlers[*logic], b32, {value, other}) : value;
  };
  if (setType) {
    if (setType->isHalf())
      s.refuse();
    Operand one = s.constant(setType->isFloat() ? std::bit_cast<U32>(1.0F) : ~0U, b32);
    s.emit(lanewise<bitAnd<U32>>, s.result(0, b32), {combine(truth), one});
  } else if (s.argument(0).count == 1) {
    s.deliver(combine(truth), s.result(0, b32));
  } else {
    Operand first = combine(truth);
    s.deliver(combine(negate(s, truth)), s.result(s.argument(0).terms[1], b32));
    s.emit(lanewise<identity<U32>>, s.result(0, b32), {first});
  }
}

bool decodeInteger(Statement &s) {
  std::string_view name = s.name();
  if (name == "mul" || name == "mad" || name == "madc") {
    emitMultiplication(s);
  } else if (name == "addc" || name == "subc" ||
             ((name == "add" || name == "sub") && s.has("cc"))) {
    Type type = s.takeType();
    emitWithCarry(s, type, s.source(1, type), s.source(2, type), name.starts_with("sub"));
  } else if (name == "setp" || name == "set") {
    emitComparison(s);
  } else if (name == "bfind") {
    emitSimple(s,
               {s.take("shiftamt") ? BY_TYPE(findLeadingBit, true) : BY_TYPE(findLeadingBit, false),
                "wt"});
  } else if (name == "shf") {
    constexpr std::array handlers{
        lanewise<funnelShift<false, false>>, lanewise<funnelShift<false, true>>,
        lanewise<funnelShift<true, false>>, lanewise<funnelShift<true, true>>};
    Handler handler = handlers[2 * s.takeChoice({"r", "l"}) + s.takeChoice({"clamp", "wrap"})];
    emitSimple(s, {{{handler}}, "tttt"});
  } else if (auto simple = simpleInstructions.find(name); simple != simpleInstructions.end()) {
    emitSimple(s, simple->second);
  } else {
    return false;
  }
  return true;
}

} // namespace atenc::runtime::cuda::emulator
