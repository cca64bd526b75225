// libFuzzer's entry points, for the parser that ATENC_PARSER names. scripts/fuzz builds and runs
// it.

#include "test/fuzz/Parsers.h"

#include <nlohmann/json.hpp>

#include <iostream>
#include <random>

namespace {

using nlohmann::json;

void collect(json &value, std::vector<json *> &parts) {
  parts.push_back(&value);
  if (value.is_structured())
    for (json &part : value)
      collect(part, parts);
}

/// Changes one value and keeps the syntax, which few changes of bytes do.
void mutate(json &document, std::minstd_rand &random) {
  static const json numbers = json::parse("[0, 1, -1, 2, 3, -2, 7, 65, 2147483648, 1e300, 0.5,"
                                          " 4611686018427387904, 9223372036854775807,"
                                          " -9223372036854775808]");
  std::vector<json *> parts;
  collect(document, parts);
  auto pick = [&]() -> json & { return *parts[random() % parts.size()]; };
  json &part = pick();
  if (part.is_number() && random() % 8) {
    part = numbers[random() % numbers.size()];
  } else if (part.is_structured() && !part.empty() && random() % 2) {
    auto item = std::next(part.begin(), static_cast<std::ptrdiff_t>(random() % part.size()));
    if (part.is_array() && random() % 2)
      part.push_back(json(*item));
    else
      part.erase(item);
  } else {
    json *other = &pick();
    for (int tries = 0; tries < 8 && other->type() != part.type(); ++tries)
      other = &pick();
    part = json(*other);
  }
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(char *data, std::size_t size, std::size_t capacity);

extern "C" std::size_t LLVMFuzzerCustomMutator(char *data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (size && data[0] == '{' && random() % 4) {
    json document = json::parse(data, data + size, nullptr, false);
    if (!document.is_discarded()) {
      mutate(document, random);
      return document.dump().copy(data, capacity);
    }
  }
  return LLVMFuzzerMutate(data, size, capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
  static const char *parser = std::getenv("ATENC_PARSER");
  atenc::Status status = atenc::fuzz::parse(parser ? parser : "", {data, size});
  if (atenc::fuzz::isFinding(status)) {
    std::cerr << status.message() << '\n';
    std::abort();
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
