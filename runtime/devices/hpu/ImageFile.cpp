// An image is a checksum and then its fields in order, each number in LEB128.

#include "runtime/devices/hpu/Recipe.h"

#include "runtime/base/Error.h"
#include "runtime/base/Hash.h"

#include <cstring>

namespace atenc::runtime::hpu {
namespace {

/// Passes a record's members to `fields`. The writer and the reader share this one list.
template <typename Record, typename Visitor>
void visitFields(Record &r, Visitor &fields) {
  using T = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<T, Image>)
    fields(r.machine, r.programs, r.recipes);
  else if constexpr (std::is_same_v<T, VectorProgram>)
    fields(r.lanes, r.registers, r.instructions);
  else if constexpr (std::is_same_v<T, Instruction>)
    fields(r.opcode, r.type, r.isVector, r.result, r.operands[0], r.operands[1], r.operands[2],
           r.tensor, r.immediate);
  else if constexpr (std::is_same_v<T, Recipe>)
    fields(r.sizeNames, r.formulas, r.commands);
  else if constexpr (std::is_same_v<T, Formula>)
    fields(r.kind, r.lhs, r.rhs);
  else if constexpr (std::is_same_v<T, Descriptor>)
    fields(r.base, r.argument, r.dtype, r.offset, r.sizes, r.strides);
  else if constexpr (std::is_same_v<T, Job>)
    fields(r.engine, r.tensors, r.program, r.sizes, r.firstCheck, r.origin.op, r.origin.source);
  else if constexpr (std::is_same_v<T, Repeat>)
    fields(r.count, r.body);
  else
    fields(r.engine, r.object);
}

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept Sequence = requires(T values) { values.resize(0); };

std::uint64_t checksumOf(std::span<const std::byte> bytes) { return Fnv1a().add(bytes).value(); }

[[noreturn]] void damaged() { fail(StatusCode::InvalidModel, "the code for the hpu is damaged"); }

class Writer {
public:
  explicit Writer(std::vector<std::byte> &bytes) : bytes_(bytes) {}

  void operator()(const auto &...fields) { (write(fields), ...); }

private:
  template <typename T>
  void write(const T &value) {
    if constexpr (Number<T>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8_t is a number, and keeps its sign
      auto rest = static_cast<std::uint64_t>(value);
      for (; rest >= 0x80; rest >>= 7)
        bytes_.push_back(static_cast<std::byte>(rest | 0x80));
      bytes_.push_back(static_cast<std::byte>(rest));
    } else if constexpr (Sequence<T>) {
      write(value.size());
      for (const auto &element : value)
        write(element);
    } else if constexpr (std::is_same_v<T, Command>) {
      write(value.index());
      std::visit(*this, value);
    } else {
      visitFields(value, *this);
    }
  }

  std::vector<std::byte> &bytes_;
};

class Reader {
public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  void operator()(auto &...fields) { (read(fields), ...); }

private:
  std::uint64_t number() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      auto byte = static_cast<std::uint64_t>(rest_.front());
      rest_ = rest_.subspan(1);
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80)
        return value;
    }
    damaged();
  }

  template <typename T>
  void read(T &value) {
    if constexpr (Number<T>) {
      value = static_cast<T>(number());
    } else if constexpr (Sequence<T>) {
      for (std::uint64_t count = number(); count > 0; --count) {
        value.push_back({});
        read(value.back());
      }
    } else if constexpr (std::is_same_v<T, Command>) {
      static const Command kinds[] = {Job(), Signal(), Wait(), Repeat()};
      std::uint64_t kind = number();
      if (kind >= std::size(kinds) || ++depth_ > maxNesting)
        damaged();
      value = kinds[kind];
      std::visit(*this, value);
      --depth_;
    } else {
      visitFields(value, *this);
    }
  }

  std::span<const std::byte> rest_;
  std::size_t depth_ = 0;
};

} // namespace

Blob encodeImage(const Image &image) {
  std::uint64_t checksum = 0;
  auto bytes = std::make_shared<std::vector<std::byte>>(sizeof checksum);
  Writer write(*bytes);
  write(image);
  checksum = checksumOf(std::span(*bytes).subspan(sizeof checksum));
  std::memcpy(bytes->data(), &checksum, sizeof checksum);
  return {*bytes, bytes};
}

Image decodeImage(const Blob &blob) {
  std::uint64_t checksum = 0;
  if (blob.bytes.size() < sizeof checksum)
    damaged();
  std::memcpy(&checksum, blob.bytes.data(), sizeof checksum);
  std::span<const std::byte> fields = blob.bytes.subspan(sizeof checksum);
  if (checksum != checksumOf(fields))
    damaged();
  Image image;
  Reader read(fields);
  read(image);
  validate(image);
  return image;
}

} // namespace atenc::runtime::hpu
