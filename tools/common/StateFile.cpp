#include "tools/common/StateFile.h"

#include "runtime/base/Error.h"
#include "runtime/formats/Safetensors.h"
#include "runtime/program/Program.h"
#include "tools/common/Progress.h"

namespace atenc::tools {

StateFile::StateFile(const Arguments &arguments, const Job &job) {
  std::optional<std::string> path = arguments.valueOf("--state");
  if (!path)
    return;
  if (job.ranks() && path->find(rankField) == std::string::npos)
    throw UsageError(concat("expects ", rankField,
                            " in the path after --state, since each rank has a state of its own"));
  if (path == "-" || descriptorNamedBy(*path))
    throw UsageError("--state reads and then writes a file, so it cannot be a stream");
  if (arguments.has("--estimate"))
    throw UsageError("--estimate computes nothing, so it has no state for --state");
  path_ = job.ownPath(*path);
  job.together([&] {
    if (std::error_code ignored;
        status(path_, ignored).type() == std::filesystem::file_type::not_found)
      return;
    runtime::NamedTensors tensors = runtime::readSafetensors(path_);
    stored_.emplace(tensors.begin(), tensors.end());
  });
}

Session StateFile::open(const Executable &executable, std::optional<std::uint64_t> seed) {
  Session session = orThrow(executable.session(seed.value_or(0)));
  std::optional<State> state = std::exchange(stored_, std::nullopt);
  if (!state)
    return session;
  // The count of calls stays, so that giving the same seed on every turn continues one stream.
  if (auto random = state->find(runtime::randomStateName); seed && random != state->end() &&
                                                           random->second.dtype() == DType::I64 &&
                                                           random->second.numel() > 0)
    *random->second.data<std::uint64_t>() = *seed;
  orThrow(session.loadState(*state).withContext(path_.string()));
  return session;
}

void StateFile::write(const State &state) const {
  Progress progress("writing");
  runtime::writeSafetensors(path_, {state.begin(), state.end()});
}

} // namespace atenc::tools
