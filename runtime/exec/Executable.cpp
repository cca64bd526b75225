#include "atenc/Executable.h"

#include "runtime/base/Error.h"
#include "runtime/exec/Device.h"
#include "runtime/exec/LoadedProgram.h"
#include "runtime/exec/StorageOffsets.h"
#include "runtime/program/ProgramFile.h"

namespace atenc {

Result<Executable> Executable::load(const std::filesystem::path &path, const LoadOptions &options) {
  return load(path, nullptr, options);
}

Result<Executable> Executable::load(const std::filesystem::path &path,
                                    std::shared_ptr<Communicator> ranks,
                                    const LoadOptions &options) {
  Result<runtime::Program> program = guarded([&] { return runtime::readProgram(path, options); });
  if (Status read = ranks ? shareStatus(*ranks, program.status()) : program.status(); !read)
    return read;
  auto runnable = [&] {
    runtime::Device::host().expectFeatures(program->code);
    return *std::move(program);
  };
  Result<Executable> loaded =
      guarded([&] { return runtime::LoadedProgram::load(runnable, ranks); });
  return loaded ? loaded : loaded.status().withContext(path.string());
}

Status Executable::save(const std::filesystem::path &path, const SaveOptions &options) const {
  return guarded([&] { runtime::writeProgram(path, program_->program(), options); });
}

const std::vector<TensorSpec> &Executable::inputs() const { return program_->inputs(); }

const std::vector<TensorSpec> &Executable::outputs() const { return program_->outputs(); }

const std::vector<Tensor> &Executable::exampleInputs() const {
  return program_->program().exampleInputs;
}

const std::vector<std::string> &Executable::warnings() const {
  return program_->program().warnings;
}

Result<std::vector<Tensor>> Executable::run(std::span<const Tensor> inputs,
                                            const RunOptions &options) const {
  return guarded([&] {
    runtime::expectNoStorageOffsets(program_->program());
    return program_->run(inputs, options);
  });
}

} // namespace atenc
