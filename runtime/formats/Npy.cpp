#include "runtime/formats/Npy.h"

#include "runtime/base/FileKind.h"
#include "runtime/base/Memory.h"
#include "runtime/formats/ByteReader.h"
#include "runtime/formats/StoredTensor.h"

#include <algorithm>
#include <charconv>

namespace atenc::runtime {
namespace {

/// Such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class Header {
public:
  explicit Header(std::string_view text) : text_(text) {}

  /// Such as `<f4`.
  std::string_view type() {
    seek("descr");
    if (accept("["))
      fail(StatusCode::Unsupported, "unsupported dtype: a structure of several fields");
    bool isSingle = accept("'");
    expect(isSingle || accept("\""));
    return rest_.substr(0, rest_.find(isSingle ? '\'' : '"'));
  }

  bool isColumnMajor() {
    seek("fortran_order");
    bool value = accept("True");
    expect(value || accept("False"));
    return value;
  }

  std::vector<std::int64_t> shape() {
    seek("shape");
    expect(accept("("));
    std::vector<std::int64_t> sizes;
    while (!accept(")")) {
      auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), sizes.emplace_back());
      expect(error == std::errc());
      rest_.remove_prefix(end - rest_.begin());
      expect(accept(",") || rest_.starts_with(')'));
    }
    return sizes;
  }

private:
  void seek(std::string_view key) {
    key_ = key;
    std::size_t at = text_.find(key);
    expect(at != std::string_view::npos);
    rest_ = text_.substr(at + key.size());
    expect((accept("'") || accept("\"")) && accept(":"));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    bool isThere = rest_.starts_with(token);
    rest_.remove_prefix(isThere ? token.size() : 0);
    return isThere;
  }

  void expect(bool holds) const {
    if (!holds)
      damagedFile("its header has no valid '", key_, "'");
  }

  std::string_view text_, rest_, key_;
};

DType dtypeOf(std::string_view type) {
  // In the order of `DType`. NumPy has no bfloat16 or complex32.
  constexpr std::array<std::string_view, 16> codes{"b1", "u1", "i1", "i2", "i4", "i8", "f2", "",
                                                   "f4", "f8", "u2", "u4", "u8", "",   "c8", "c16"};
  if (type.size() < 2 || std::string_view("<>|=").find(type[0]) == std::string_view::npos)
    damagedFile("its header has no valid 'descr'");
  std::string code(type.substr(1));
  if (code.starts_with('O'))
    fail(StatusCode::InvalidArgument, "expects an array of numbers, but it holds pickled objects; ",
         "write several arrays with numpy.savez(path, **arrays)");
  const auto *found = std::ranges::find(codes, code);
  if (found == codes.end())
    fail(StatusCode::Unsupported, "unsupported dtype '", type.substr(0, 16), "'",
         code == "V2" ? "; write bfloat16 as safetensors" : "");
  return static_cast<DType>(found - codes.begin());
}

Tensor withBytesSwapped(const Tensor &dense) {
  Tensor swapped = orThrow(Tensor::empty(dense.dtype(), dense.shape()));
  std::int64_t width = bytesOf(realDType(dense.dtype()));
  for (std::int64_t at = 0; at < dense.numel() * bytesOf(dense.dtype()); at += width)
    std::reverse_copy(dense.data<std::byte>() + at, dense.data<std::byte>() + at + width,
                      swapped.data<std::byte>() + at);
  return swapped;
}

std::vector<std::int64_t> reversed(Sizes values) { return {values.rbegin(), values.rend()}; }

} // namespace

Tensor parseNpy(const Blob &file) {
  if (FileKind kind = kindOf(file.bytes); kind != FileKind::Npy)
    fail(StatusCode::InvalidArgument, "expects a .npy file, but it is ", describe(kind));
  ByteReader reader(file.bytes, "the array", npyMagic.size());
  std::uint64_t version = reader.integer(1);
  if (version < 1 || version > 3)
    fail(StatusCode::Unsupported, "unsupported version ", version, " of the .npy format");
  reader.take(1);
  Header header(reader.text(reader.integer(version == 1 ? 2 : 4)));

  std::string_view type = header.type();
  std::vector<std::int64_t> shape = header.shape();
  bool isTransposed = header.isColumnMajor();
  Tensor dense = denseTensorIn({reader.take(reader.remaining()), file.owner}, dtypeOf(type),
                               isTransposed ? reversed(shape) : shape);
  if (type.starts_with('>'))
    dense = withBytesSwapped(dense);
  if (!isTransposed)
    return dense;
  return orThrow(
      Tensor::view(dense.data(), dense.dtype(), shape, reversed(dense.strides()), dense.owner()));
}

} // namespace atenc::runtime
