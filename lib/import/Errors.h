#pragma once

#include "runtime/base/Error.h"

namespace atenc::importer {

/// Ends the import because the file breaks its format.
template <typename... Parts>
[[noreturn]] void damaged(const Parts &...parts) {
  fail(StatusCode::InvalidModel, "the model is damaged: ", parts...);
}

/// Runs `body`, and prefixes the message of any error with `context()`, unless that is empty.
template <typename Context, typename Body>
auto inContext(Context &&context, Body &&body) {
  try {
    return body();
  } catch (const Error &error) {
    Status status = error.status();
    // An argument that `Tensor` or `SymInt` rejects came from the model, so the model is invalid.
    if (status.code() == StatusCode::InvalidArgument || status.code() == StatusCode::CheckFailed)
      status = Status(StatusCode::InvalidModel, status.message());
    std::string prefix = context();
    throw Error(prefix.empty() ? status : status.withContext(prefix));
  }
}

} // namespace atenc::importer
