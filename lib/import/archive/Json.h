#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace atenc::importer {

/// A view of a value in a `JsonDocument`. Asking for what is not there throws `InvalidModel`.
class Json {
public:
  using Member = std::pair<std::string_view, Json>;

  /// Null.
  Json() = default;

  /// False for null.
  explicit operator bool() const;
  bool isString() const;
  bool isArray() const;

  Json operator[](std::string_view key) const;
  /// Null if the key is absent, or if this is null.
  Json find(std::string_view key) const;
  /// Null counts as empty.
  std::vector<Json> elements() const;
  std::vector<Member> members() const;
  /// The only member, which is how PyTorch writes a union.
  Member choice() const;

  bool boolean() const;
  std::int64_t integer() const;
  /// Also from the strings that stand for the infinities and NaN.
  double real() const;
  std::string_view string() const;

  /// The text of a value that is neither an array nor an object.
  std::string scalarText() const;

private:
  friend class JsonDocument;
  Json(const nlohmann::json *value, std::string_view key) : value_(value), key_(key) {}

  void expect(bool holds, std::string_view what) const;

  const nlohmann::json *value_ = nullptr;
  /// Where the value was found, for messages.
  std::string_view key_ = "an optional field";
};

class JsonDocument {
public:
  /// `name` is for messages, and must outlive the document.
  JsonDocument(std::string_view text, std::string_view name);

  Json root() const { return {root_.get(), name_}; }

private:
  std::shared_ptr<const nlohmann::json> root_;
  std::string_view name_;
};

} // namespace atenc::importer
