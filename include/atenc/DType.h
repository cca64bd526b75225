#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace atenc {

/// A complex element is its real part and then its imaginary part, each of half its bits.
// clang-format off
enum class DType : std::uint8_t {
  Bool, U8, I8, I16, I32, I64, F16, BF16, F32, F64, U16, U32, U64, Complex32, Complex64, Complex128
};
// clang-format on

namespace detail {
struct DTypeFacts {
  std::string_view name;
  std::int64_t bytes;
};
inline constexpr std::array<DTypeFacts, 16> dtypeFacts{{{"bool", 1},
                                                        {"u8", 1},
                                                        {"i8", 1},
                                                        {"i16", 2},
                                                        {"i32", 4},
                                                        {"i64", 8},
                                                        {"f16", 2},
                                                        {"bf16", 2},
                                                        {"f32", 4},
                                                        {"f64", 8},
                                                        {"u16", 2},
                                                        {"u32", 4},
                                                        {"u64", 8},
                                                        {"complex32", 4},
                                                        {"complex64", 8},
                                                        {"complex128", 16}}};
} // namespace detail

/// The name used in messages and in the `aten` dialect, such as "f32".
constexpr std::string_view nameOf(DType dtype) {
  return detail::dtypeFacts[static_cast<std::size_t>(dtype)].name;
}

constexpr std::optional<DType> dtypeNamed(std::string_view name) {
  for (std::size_t i = 0; i < detail::dtypeFacts.size(); ++i)
    if (detail::dtypeFacts[i].name == name)
      return static_cast<DType>(i);
  return std::nullopt;
}

/// The size of one element in memory.
constexpr std::int64_t bytesOf(DType dtype) {
  return detail::dtypeFacts[static_cast<std::size_t>(dtype)].bytes;
}

constexpr bool isFloat(DType dtype) { return dtype >= DType::F16 && dtype <= DType::F64; }

constexpr bool isComplex(DType dtype) { return dtype >= DType::Complex32; }

/// The dtype of each part of a complex number. Any other dtype is its own.
constexpr DType realDType(DType dtype) {
  constexpr std::array parts{DType::F16, DType::F32, DType::F64};
  return isComplex(dtype) ? parts[static_cast<int>(dtype) - static_cast<int>(DType::Complex32)]
                          : dtype;
}

} // namespace atenc
