#pragma once

#include <cassert>
#include <string>
#include <utility>
#include <variant>

namespace atenc {

enum class StatusCode {
  Ok,
  /// The model is damaged, or is a program that PyTorch would refuse.
  InvalidModel,
  /// An argument or an input does not fit: a wrong dtype, a size out of range, an unknown target.
  InvalidArgument,
  /// The model is valid, but needs a feature that atenc lacks.
  Unsupported,
  /// A check on the data failed during a run, such as an index out of range.
  CheckFailed,
  /// A file cannot be read or written.
  Io,
  OutOfMemory,
  /// A bug in atenc.
  Internal,
};

/// Success, or a failure with a message for the user.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::Ok; }
  explicit operator bool() const { return ok(); }
  StatusCode code() const { return code_; }
  /// Names the cause and, where there are such, the op and the user's source line.
  const std::string &message() const { return message_; }

  /// The same failure, with `context: ` before its message.
  Status withContext(const std::string &context) const {
    return ok() ? *this : Status(code_, context + ": " + message_);
  }

private:
  StatusCode code_ = StatusCode::Ok;
  std::string message_;
};

/// A value, or the failure that prevented it. Only a successful result may be dereferenced.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : state_(std::move(value)) {}
  Result(Status failure) : state_(std::move(failure)) { assert(!std::get<Status>(state_).ok()); }

  bool ok() const { return std::holds_alternative<T>(state_); }
  explicit operator bool() const { return ok(); }
  Status status() const { return ok() ? Status() : std::get<Status>(state_); }

  T &operator*() & { return std::get<T>(state_); }
  const T &operator*() const & { return std::get<T>(state_); }
  T operator*() && { return std::get<T>(std::move(state_)); }
  T *operator->() { return &std::get<T>(state_); }
  const T *operator->() const { return &std::get<T>(state_); }

private:
  std::variant<T, Status> state_;
};

} // namespace atenc
