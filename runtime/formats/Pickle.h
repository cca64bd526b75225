#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

namespace atenc::runtime {

/// A value in a pickle. Nothing is imported or called: a call is only recorded.
struct Pickled {
  enum class Kind : std::uint8_t {
    None,
    /// Also a bool.
    Int,
    Float,
    String,
    /// A tuple or a list: `items`.
    Sequence,
    /// `members`.
    Dict,
    /// A class or a function, named by `text` without its module.
    Global,
    /// The recorded call of the global `text` on `items`, with any `members` and `attributes` that
    /// were set on the result.
    Object,
    /// A reference to something outside the pickle, described by `items`.
    Reference,
  };

  Kind kind = Kind::None;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text;
  /// These may form cycles.
  std::vector<const Pickled *> items;
  std::vector<std::pair<const Pickled *, const Pickled *>> members, attributes;
};

/// The data in a pickle that `torch.save` wrote, of protocol 2 or later. It views the bytes.
class Pickle {
public:
  /// Throws `InvalidModel` for damage, and `Unsupported` for an opcode that plain data never needs.
  explicit Pickle(std::span<std::byte> bytes);
  Pickle(const Pickle &) = delete;
  Pickle &operator=(const Pickle &) = delete;

  const Pickled &root() const { return *root_; }

private:
  std::deque<Pickled> values_;
  const Pickled *root_;
};

} // namespace atenc::runtime
