// All that is known of version 1 of the `.atenc` format. Its sections lie as today's do.

#include "runtime/base/Error.h"
#include "runtime/base/Hash.h"
#include "runtime/base/InputLimits.h"
#include "runtime/program/FileSections.h"

#include <nlohmann/json.hpp>

namespace atenc::runtime {

using nlohmann::json;

static void verifyChecksums(const FileSections &file, bool checksData) {
  Fnv1a hash;
  for (FileSections::Bytes piece : file.checked())
    hash.add(piece);
  if (hash.value() != file.header.checksum)
    refuseDamagedPlanOrCode();
  // The data's checksum was optional: 0 means none, and 1 stands for a hash of 0.
  if (checksData && file.header.dataChecksum != 0 &&
      std::max<std::uint64_t>(Fnv1a().add(file.data).value(), 1) != file.header.dataChecksum)
    refuseDamagedData();
}

void migrateFromVersion1(FileSections &file, bool checksData) {
  verifyChecksums(file, checksData);
  limits::checkJson(file.plan, "the plan");
  try {
    json plan = json::parse(file.plan);
    plan["fixedFloats"] = json::array();
    for (json &input : plan.at("inputs"))
      input["sizeHints"] = json::array();
    file.plan = plan.dump();
  } catch (const json::exception &error) {
    fail(StatusCode::InvalidModel, "invalid plan: ", error.what());
  }
}

} // namespace atenc::runtime
