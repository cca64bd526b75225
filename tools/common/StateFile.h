#pragma once

#include "atenc/Executable.h"
#include "tools/common/Job.h"

namespace atenc::tools {

/// The file of `--state`, which carries a session from one command to the next. Methods throw
/// `Error`.
class StateFile {
public:
  /// Reads the file, if the flag is given and the file exists. Throws `UsageError` too.
  StateFile(const Arguments &arguments, const Job &job);

  /// A session with the state that was read. A `seed` replaces the stored one.
  Session open(const Executable &executable, std::optional<std::uint64_t> seed);

  bool isGiven() const { return !path_.empty(); }

  /// Replaces the file whole, or leaves it as it was.
  void write(const State &state) const;

private:
  std::filesystem::path path_;
  std::optional<State> stored_;
};

} // namespace atenc::tools
