#include "atenc/Session.h"

#include "runtime/base/Error.h"
#include "runtime/exec/LoadedProgram.h"
#include "runtime/exec/SessionState.h"
#include "runtime/exec/StorageOffsets.h"

namespace atenc {

Result<std::vector<Tensor>> Session::run(std::string_view entry, std::span<const Tensor> inputs,
                                         const RunOptions &options) {
  return guarded([&] {
    std::size_t position = program_->positionOf(entry);
    runtime::expectNoStorageOffsets(program_->program().entries[position]);
    return runtime::LoadedProgram::run(*this, position, {inputs, options});
  });
}

Result<std::vector<Tensor>> Session::run(std::span<const Tensor> inputs,
                                         const RunOptions &options) {
  Result<std::size_t> only = guarded([&] { return program_->positionOf(std::nullopt); });
  return only ? run(program_->entries()[*only].name, inputs, options) : only.status();
}

Result<Session> Session::fork() const {
  return guarded([&] { return Session(program_, state_->fork()); });
}

Status Session::reset() {
  return guarded([&] { state_->reset(); });
}

Result<State> Session::state() const {
  return guarded([&] { return state_->read(); });
}

Status Session::loadState(const State &state) {
  return guarded([&] { state_->write(state); });
}

} // namespace atenc
