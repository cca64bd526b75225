#include "lib/import/archive/Json.h"

#include "lib/import/Errors.h"
#include "runtime/base/InputLimits.h"

#include <nlohmann/json.hpp>

#include <limits>

namespace atenc::importer {

JsonDocument::JsonDocument(std::string_view text, std::string_view name) : name_(name) {
  limits::checkJson(text, name);
  auto root = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (root.is_discarded())
    damaged(name, " is not valid JSON");
  root_ = std::make_shared<const nlohmann::json>(std::move(root));
}

Json::operator bool() const { return value_ && !value_->is_null(); }
bool Json::isString() const { return value_ && value_->is_string(); }
bool Json::isArray() const { return value_ && value_->is_array(); }

void Json::expect(bool holds, std::string_view what) const {
  if (!holds)
    damaged("expects ", what, " in '", key_, "', but it has ",
            value_ ? value_->type_name() : "null");
}

Json Json::operator[](std::string_view key) const {
  Json member = find(key);
  if (!member.value_)
    damaged("expects '", key, "' in '", key_, "', but it is missing");
  return member;
}

Json Json::find(std::string_view key) const {
  if (!*this)
    return {};
  expect(value_->is_object(), "an object");
  const auto &object = value_->get_ref<const nlohmann::json::object_t &>();
  auto found = object.find(key);
  return found == object.end() ? Json() : Json(&found->second, found->first);
}

std::vector<Json> Json::elements() const {
  std::vector<Json> elements;
  if (!*this)
    return elements;
  expect(value_->is_array(), "an array");
  elements.reserve(value_->size());
  for (const nlohmann::json &element : *value_)
    elements.push_back({&element, key_});
  return elements;
}

std::vector<Json::Member> Json::members() const {
  std::vector<Member> members;
  if (!*this)
    return members;
  expect(value_->is_object(), "an object");
  for (const auto &[key, value] : value_->get_ref<const nlohmann::json::object_t &>())
    members.emplace_back(key, Json(&value, key));
  return members;
}

Json::Member Json::choice() const {
  expect(value_ && value_->is_object() && value_->size() == 1, "an object with one member");
  const auto &[key, value] = *value_->get_ref<const nlohmann::json::object_t &>().begin();
  return {key, Json(&value, key)};
}

bool Json::boolean() const {
  expect(value_ && value_->is_boolean(), "a boolean");
  return value_->get<bool>();
}

std::int64_t Json::integer() const {
  expect(value_ && value_->is_number_integer() &&
             (!value_->is_number_unsigned() ||
              std::in_range<std::int64_t>(value_->get<std::uint64_t>())),
         "a signed 64-bit integer");
  return value_->get<std::int64_t>();
}

double Json::real() const {
  if (isString()) {
    if (string() == "NaN")
      return std::numeric_limits<double>::quiet_NaN();
    if (string() == "Infinity")
      return std::numeric_limits<double>::infinity();
    if (string() == "-Infinity")
      return -std::numeric_limits<double>::infinity();
  }
  expect(value_ && value_->is_number(), "a number");
  return value_->get<double>();
}

std::string_view Json::string() const {
  expect(isString(), "a string");
  return value_->get_ref<const std::string &>();
}

std::string Json::scalarText() const {
  if (!value_)
    return "null";
  expect(value_->is_primitive(), "a single value");
  return value_->dump();
}

} // namespace atenc::importer
