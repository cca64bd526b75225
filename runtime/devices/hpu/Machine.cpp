#include "runtime/devices/hpu/Machine.h"

#include "runtime/base/Error.h"
#include "runtime/base/InputFile.h"

#include <nlohmann/json.hpp>

namespace atenc::runtime::hpu {
namespace {

using nlohmann::json;

constexpr std::string_view defaultMachine =
#include "runtime/devices/hpu/DefaultMachine.inc"
    ;

template <typename... Parts>
[[noreturn]] void invalid(const Parts &...parts) {
  fail(StatusCode::InvalidArgument, "invalid machine: ", parts...);
}

void override(json &known, const json &given, const std::string &path) {
  if (!known.is_object()) {
    known = given;
    return;
  }
  if (!given.is_object())
    invalid("expects an object", path.empty() ? "" : " at ", path, ", but there is ", given.dump());
  for (const auto &[key, value] : given.items()) {
    if (!known.contains(key))
      invalid("there is no parameter ", path, "/", key);
    override(known[key], value, path + "/" + key);
  }
}

class Reader {
public:
  explicit Reader(const json &root) : root_(root) {}

  double number(const std::string &path, double least, double most) const {
    json::json_pointer pointer(path);
    json value = root_.contains(pointer) ? root_.at(pointer) : json();
    if (!value.is_number() || value.get<double>() < least || value.get<double>() > most)
      invalid("expects ", path, " to be a number from ", least, " to ", most, ", but it is ",
              value.dump());
    return value.get<double>();
  }
  std::int64_t count(const std::string &path, double most = 1 << 16) const {
    double value = number(path, 1, most);
    if (value != std::floor(value))
      invalid("expects ", path, " to be a whole number, but it is ", value);
    return static_cast<std::int64_t>(value);
  }
  double rate(const std::string &path) const { return number(path, 1, 1e18); }
  double delay(const std::string &path) const { return number(path, 0, 1e6); }
  double slowdown(const std::string &path) const { return number(path, 1, 1e6); }
  double share(const std::string &path) const { return number(path, 1e-6, 1); }
  Machine::Memory memory(const std::string &path) const {
    return {count(path + "/bytes", 1e15), rate(path + "/bytesPerSecond"),
            delay(path + "/latencySeconds")};
  }

private:
  const json &root_;
};

} // namespace

Machine Machine::parse(std::string_view text) {
  json root = json::parse(defaultMachine);
  try {
    override(root, json::parse(text), "");
  } catch (const json::exception &error) {
    invalid(error.what());
  }
  Reader read(root);
  Machine machine{.launchSeconds = read.delay("/launchSeconds"),
                  .jobSeconds = read.delay("/jobSeconds"),
                  .lineBytes = read.count("/lineBytes"),
                  .hbm = read.memory("/hbm"),
                  .sram = read.memory("/sram"),
                  .host = {read.rate("/host/bytesPerSecond"), read.delay("/host/latencySeconds")},
                  .dma = {read.rate("/dma/bytesPerSecond"), read.delay("/dma/minSeconds")},
                  .mme = {.arrays = read.count("/mme/arrays"),
                          .hertz = read.rate("/mme/hertz"),
                          .depthAlignment = read.count("/mme/depthAlignment"),
                          .minTileCycles = read.count("/mme/minTileCycles"),
                          .f32Slowdown = read.slowdown("/mme/f32Slowdown"),
                          .efficiency = read.share("/mme/efficiency")},
                  .tpc = {.cores = read.count("/tpc/cores"),
                          .hertz = read.rate("/tpc/hertz"),
                          .localBytes = read.count("/tpc/localBytes", 1e15),
                          .loopCycles = read.delay("/tpc/loopCycles"),
                          .divideCycles = read.slowdown("/tpc/divideCycles"),
                          .mathCycles = read.slowdown("/tpc/mathCycles"),
                          .crossLaneCycles = read.slowdown("/tpc/crossLaneCycles"),
                          .i64Slowdown = read.slowdown("/tpc/i64Slowdown"),
                          .gatherEfficiency = read.share("/tpc/gatherEfficiency")},
                  .description = root.dump()};
  for (std::size_t i = 0; i == 0 || i < root["mme"]["shapes"].size(); ++i)
    machine.mme.shapes.push_back(
        {read.count(concat("/mme/shapes/", i, "/0")), read.count(concat("/mme/shapes/", i, "/1"))});
  return machine;
}

Machine Machine::read(const std::string &path) {
  if (path.empty())
    return parse();
  Blob file = InputFile(path).readAll();
  try {
    return parse({reinterpret_cast<const char *>(file.bytes.data()), file.bytes.size()});
  } catch (const Error &error) {
    fail(error.status().code(), path, ": ", error.what());
  }
}

} // namespace atenc::runtime::hpu
