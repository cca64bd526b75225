#pragma once

#include "atenc/Status.h"

#include <exception>
#include <new>
#include <sstream>
#include <type_traits>

namespace atenc {

/// A failure on its way to the public API, where `guarded` turns it into a `Status`. MLIR is built
/// without exceptions, so one must be caught before it reaches a frame of MLIR's.
class Error : public std::exception {
public:
  explicit Error(Status status) : status_(std::move(status)) {}
  const Status &status() const { return status_; }
  const char *what() const noexcept override { return status_.message().c_str(); }

private:
  Status status_;
};

/// The parts, streamed one after the other.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void fail(StatusCode code, const Parts &...parts) {
  throw Error(Status(code, concat(parts...)));
}

inline void orThrow(const Status &status) {
  if (!status)
    throw Error(status);
}

template <typename T>
T orThrow(Result<T> result) {
  orThrow(result.status());
  return *std::move(result);
}

/// Runs `body`, and returns its value as a `Result`, or a `Status` if it has none.
template <typename Body, typename Value = std::invoke_result_t<Body>>
std::conditional_t<std::is_void_v<Value>, Status, Result<Value>> guarded(Body &&body) {
  try {
    if constexpr (std::is_void_v<Value>) {
      body();
      return Status();
    } else {
      return body();
    }
  } catch (const Error &error) {
    return error.status();
  } catch (const std::bad_alloc &) {
    return Status(StatusCode::OutOfMemory, "out of memory");
  } catch (const std::exception &error) {
    return Status(StatusCode::Internal, concat("internal error: ", error.what()));
  }
}

} // namespace atenc
