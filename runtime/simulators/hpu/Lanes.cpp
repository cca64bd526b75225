#include "runtime/simulators/hpu/Lanes.h"

#include "runtime/simulators/hpu/Elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

namespace atenc::runtime::hpu {
namespace {

/// Applies a function of one or two `In`s to each lane.
template <typename In, typename Function>
LaneFunction mapping(Function) {
  return [](void *result, const void *a, const void *b, const void *, int lanes) {
    auto apply = [&](int i) {
      if constexpr (std::is_invocable_v<Function, In>)
        return Function()(static_cast<const In *>(a)[i]);
      else
        return Function()(static_cast<const In *>(a)[i], static_cast<const In *>(b)[i]);
    };
    using Given = decltype(apply(0));
    using Out = std::conditional_t<std::is_same_v<Given, bool>, std::int32_t, Given>;
    for (int i = 0; i < lanes; ++i)
      static_cast<Out *>(result)[i] = apply(i);
  };
}

/// Converts like x86, and so like eager PyTorch: an out-of-range float gives the lowest integer.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr auto lowest = static_cast<From>(std::numeric_limits<To>::min());
    return static_cast<To>(value >= lowest && value < -lowest ? value : lowest);
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
LaneFunction conversionTo(DType from) {
  if (from == DType::U8)
    return mapping<std::int32_t>([](std::int32_t a) { return static_cast<T>(a & 0xFF); });
  return withElement(from, []<typename Element>(Element) {
    using From = Element::Lane;
    return mapping<From>([](From a) { return convert<T>(a); });
  });
}

template <typename To>
LaneFunction bitcastTo(DType from) {
  return withElement(from, []<typename From>(From) -> LaneFunction {
    if constexpr (sizeof(typename From::Stored) == sizeof(typename To::Stored))
      return mapping<typename From::Lane>([](From::Lane a) {
        return To::load(std::bit_cast<typename To::Stored>(From::store(a)));
      });
    return nullptr;
  });
}

template <typename T>
LaneFunction functionOfAnyType(Opcode opcode, DType operandType) {
  // Unsigned integers wrap around.
  using Wrapping =
      std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  switch (opcode) {
  case Opcode::Move:
    return mapping<T>([](T a) { return a; });
  case Opcode::Splat:
    return [](void *result, const void *a, const void *, const void *, int lanes) {
      std::fill_n(static_cast<T *>(result), lanes, T(*static_cast<const T *>(a)));
    };
  case Opcode::LastLane:
    return [](void *result, const void *a, const void *, const void *, int lanes) {
      *static_cast<T *>(result) = static_cast<const T *>(a)[lanes - 1];
    };
  case Opcode::Select:
    return [](void *result, const void *a, const void *b, const void *c, int lanes) {
      for (int i = 0; i < lanes; ++i) {
        T ifTrue = static_cast<const T *>(b)[i], ifFalse = static_cast<const T *>(c)[i];
        static_cast<T *>(result)[i] = static_cast<const std::int32_t *>(a)[i] ? ifTrue : ifFalse;
      }
    };
  case Opcode::Convert:
    return conversionTo<T>(operandType);
  case Opcode::Add:
    return mapping<Wrapping>(std::plus<Wrapping>());
  case Opcode::Sub:
    return mapping<Wrapping>(std::minus<Wrapping>());
  case Opcode::Mul:
    return mapping<Wrapping>(std::multiplies<Wrapping>());
  case Opcode::Equal:
    return mapping<T>(std::equal_to<T>());
  case Opcode::NotEqual:
    return mapping<T>(std::not_equal_to<T>());
  case Opcode::Less:
    return mapping<T>(std::less<T>());
  case Opcode::LessEqual:
    return mapping<T>(std::less_equal<T>());
  default:
    return nullptr;
  }
}

template <typename T>
T quotient(T a, T b) {
  return b == -1 ? static_cast<T>(-static_cast<std::make_unsigned_t<T>>(a)) : a / (b ? b : 1);
}

template <typename T>
T remainderOf(T a, T b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

template <typename T>
LaneFunction integerFunction(Opcode opcode) {
  // Narrow values are sign-extended, which keeps their unsigned order.
  using U = std::make_unsigned_t<T>;
  constexpr T countMask = std::numeric_limits<U>::digits - 1;
  switch (opcode) {
  case Opcode::Lanes:
    return [](void *result, const void *, const void *, const void *, int lanes) {
      for (int i = 0; i < lanes; ++i)
        static_cast<T *>(result)[i] = i;
    };
  case Opcode::FirstLanes:
    return [](void *result, const void *a, const void *, const void *, int lanes) {
      auto count = std::clamp<std::int64_t>(*static_cast<const std::int64_t *>(a), 0, lanes);
      std::fill_n(std::fill_n(static_cast<T *>(result), count, 1), lanes - count, 0);
    };
  case Opcode::Div:
    return mapping<T>([](T a, T b) { return quotient(a, b); });
  case Opcode::Rem:
    return mapping<T>([](T a, T b) { return remainderOf(a, b); });
  case Opcode::FloorDiv:
    return mapping<T>(
        [](T a, T b) -> T { return quotient(a, b) - (remainderOf(a, b) != 0 && (a ^ b) < 0); });
  case Opcode::Min:
    return mapping<T>([](T a, T b) { return std::min(a, b); });
  case Opcode::Max:
    return mapping<T>([](T a, T b) { return std::max(a, b); });
  case Opcode::Below:
    return mapping<U>(std::less<U>());
  case Opcode::BelowEqual:
    return mapping<U>(std::less_equal<U>());
  case Opcode::MinUnsigned:
    return mapping<U>([](U a, U b) { return std::min(a, b); });
  case Opcode::MaxUnsigned:
    return mapping<U>([](U a, U b) { return std::max(a, b); });
  case Opcode::And:
    return mapping<T>(std::bit_and<T>());
  case Opcode::Or:
    return mapping<T>(std::bit_or<T>());
  case Opcode::Xor:
    return mapping<T>(std::bit_xor<T>());
  case Opcode::ShiftLeft:
    return mapping<U>([](U a, U b) { return a << (b & countMask); });
  case Opcode::ShiftRight:
    return mapping<T>([](T a, T b) { return a >> (b & countMask); });
  default:
    return nullptr;
  }
}

/// The unsigned operations that must first strip their operands' sign extension, using `Mask`.
template <typename U, U Mask>
LaneFunction unsignedFunction(Opcode opcode) {
  switch (opcode) {
  case Opcode::DivUnsigned:
    return mapping<U>([](U a, U b) { return (a & Mask) / std::max<U>(b & Mask, 1); });
  case Opcode::RemUnsigned:
    return mapping<U>([](U a, U b) { return (a & Mask) % std::max<U>(b & Mask, 1); });
  case Opcode::ShiftRightUnsigned:
    return mapping<U>([](U a, U b) { return (a & Mask) >> (b % std::numeric_limits<U>::digits); });
  default:
    return nullptr;
  }
}

template <float (*Function)(float)>
LaneFunction unary() {
  return mapping<float>([](float a) { return Function(a); });
}

template <float (*Function)(float, float)>
LaneFunction binary() {
  return mapping<float>([](float a, float b) { return Function(a, b); });
}

float negative(float a) { return -a; }
float reciprocalRoot(float a) { return 1 / std::sqrt(a); }
/// It keeps NaN, and takes -0 to be below 0.
float minimum(float a, float b) { return a != a || a < b || (a == b && std::signbit(a)) ? a : b; }
float maximum(float a, float b) { return -minimum(-a, -b); }

LaneFunction floatFunction(Opcode opcode) {
  static const std::pair<Opcode, LaneFunction> functions[] = {
      {Opcode::Div, mapping<float>(std::divides<float>())},
      {Opcode::Rem, binary<fmodf>()},
      {Opcode::Min, binary<minimum>()},
      {Opcode::Max, binary<maximum>()},
      {Opcode::CopySign, binary<copysignf>()},
      {Opcode::Pow, binary<powf>()},
      {Opcode::Atan2, binary<atan2f>()},
      {Opcode::Neg, unary<negative>()},
      {Opcode::Abs, unary<fabsf>()},
      {Opcode::Floor, unary<floorf>()},
      {Opcode::Ceil, unary<ceilf>()},
      {Opcode::Trunc, unary<truncf>()},
      {Opcode::Round, unary<nearbyintf>()},
      {Opcode::Sqrt, unary<sqrtf>()},
      {Opcode::Rsqrt, unary<reciprocalRoot>()},
      {Opcode::Exp, unary<expf>()},
      {Opcode::Exp2, unary<exp2f>()},
      {Opcode::Expm1, unary<expm1f>()},
      {Opcode::Log, unary<logf>()},
      {Opcode::Log2, unary<log2f>()},
      {Opcode::Log10, unary<log10f>()},
      {Opcode::Log1p, unary<log1pf>()},
      {Opcode::Sin, unary<sinf>()},
      {Opcode::Cos, unary<cosf>()},
      {Opcode::Tan, unary<tanf>()},
      {Opcode::Asin, unary<asinf>()},
      {Opcode::Acos, unary<acosf>()},
      {Opcode::Atan, unary<atanf>()},
      {Opcode::Sinh, unary<sinhf>()},
      {Opcode::Cosh, unary<coshf>()},
      {Opcode::Tanh, unary<tanhf>()},
      {Opcode::Asinh, unary<asinhf>()},
      {Opcode::Acosh, unary<acoshf>()},
      {Opcode::Atanh, unary<atanhf>()},
      {Opcode::Erf, unary<erff>()},
      {Opcode::Erfc, unary<erfcf>()}};
  for (auto [known, function] : functions)
    if (known == opcode)
      return function;
  return nullptr;
}

template <typename Element, typename T = Element::Lane>
LaneFunction functionOn(Opcode opcode, DType operandType) {
  if (opcode == Opcode::Bitcast)
    return bitcastTo<Element>(operandType);
  if (LaneFunction function = functionOfAnyType<T>(opcode, operandType))
    return function;
  if constexpr (std::is_integral_v<T>) {
    constexpr auto mask =
        std::numeric_limits<std::make_unsigned_t<typename Element::Stored>>::max();
    LaneFunction function = unsignedFunction<std::make_unsigned_t<T>, mask>(opcode);
    return function ? function : integerFunction<T>(opcode);
  } else {
    return floatFunction(opcode);
  }
}

/// Calls `visit(lane, address)` for each lane that lies inside the tensor.
template <typename Stored, typename Visitor>
void forLanesInside(const LaneAccess &access, int lanes, Visitor visit) {
  auto [data, extent, positions, first, stride] = access;
  if (!positions && stride == 1 && first >= 0 && first <= extent) {
    auto count = static_cast<int>(std::min<std::int64_t>(lanes, extent - first));
    std::byte *start = data + (first * sizeof(Stored));
    for (int i = 0; i < count; ++i)
      visit(i, start + (i * sizeof(Stored)));
    return;
  }
  for (int i = 0; i < lanes; ++i) {
    std::uint64_t at = positions ? positions[i] : first + (i * static_cast<std::uint64_t>(stride));
    if (at < static_cast<std::uint64_t>(extent))
      visit(i, data + (at * sizeof(Stored)));
  }
}

} // namespace

LaneFunction laneFunctionOf(Opcode opcode, DType type, DType operandType) {
  return withElement(
      type, [&]<typename Element>(Element) { return functionOn<Element>(opcode, operandType); });
}

LaneFunction narrowingOf(DType type) {
  if (bytesOf(type) == laneBytesOf(type))
    return nullptr;
  return withElement(type, []<typename Element>(Element) {
    using Lane = Element::Lane;
    return mapping<Lane>([](Lane a) { return Element::load(Element::store(a)); });
  });
}

void loadLanes(DType type, const LaneAccess &access, void *result, int lanes) {
  std::memset(result, 0, lanes * laneBytesOf(type));
  withElement(type, [&]<typename Element>(Element) {
    auto *values = static_cast<Element::Lane *>(result);
    forLanesInside<typename Element::Stored>(access, lanes, [=](int lane, std::byte *address) {
      typename Element::Stored stored;
      std::memcpy(&stored, address, sizeof stored);
      values[lane] = Element::load(stored);
    });
  });
}

void storeLanes(DType type, const LaneAccess &access, const void *values, const std::int32_t *mask,
                int lanes) {
  withElement(type, [&]<typename Element>(Element) {
    const auto *given = static_cast<const Element::Lane *>(values);
    forLanesInside<typename Element::Stored>(access, lanes, [=](int lane, std::byte *address) {
      typename Element::Stored stored = Element::store(given[lane]);
      if (!mask || mask[lane])
        std::memcpy(address, &stored, sizeof stored);
    });
  });
}

} // namespace atenc::runtime::hpu
