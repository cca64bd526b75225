#pragma once

#include "atenc/Session.h"
#include "atenc/Sharding.h"
#include "atenc/Status.h"
#include "atenc/Tensor.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace atenc {

namespace runtime {
class LoadedProgram;
}

/// One input or output of an executable.
struct TensorSpec {
  std::string name;
  DType dtype = DType::F32;
  /// A dynamic dimension is `nullopt`.
  std::vector<std::optional<std::int64_t>> shape;
  /// An input that a run writes to.
  bool mutated = false;
  /// How a sharded program distributes the tensor. `shape` is then that of this rank's shard.
  Placement placement;
};

/// One exported graph of an executable.
struct EntrySpec {
  /// `forward`, unless the model was loaded with names for its entries.
  std::string name;
  std::vector<TensorSpec> inputs, outputs;
  /// The inputs that it was exported with. Empty if it came without any, or from a file that was
  /// saved without `keepExampleInputs`.
  std::vector<Tensor> exampleInputs;
};

struct LoadOptions {
  /// Leaves the weights in the file, where processes share them, instead of reading and checking
  /// them. Nothing may then write to the file or shorten it while the executable lives.
  bool map = false;
};

struct SaveOptions {
  /// Stores `exampleInputs()` too, for anyone who has the file to read.
  bool keepExampleInputs = false;
};

/// A compiled program with its weights. It needs only the runtime, and may outlive its compiler.
/// Copies share the program, and any number of threads may run it at once.
class Executable {
public:
  /// Reads an `.atenc` file. The file holds machine code, so trust it as you would a library.
  static Result<Executable> load(const std::filesystem::path &path,
                                 const LoadOptions &options = {});
  /// Each of the `ranks` of a sharded program loads its own file. They call this together, as they
  /// do `run`, and fail together.
  static Result<Executable> load(const std::filesystem::path &path,
                                 std::shared_ptr<Communicator> ranks,
                                 const LoadOptions &options = {});

  /// Writes an `.atenc` file, with the state as it was exported. On failure, an earlier file at
  /// `path` is left as it was.
  Status save(const std::filesystem::path &path, const SaveOptions &options = {}) const;

  const std::vector<EntrySpec> &entries() const;

  // Those of the first entry.
  const std::vector<TensorSpec> &inputs() const;
  const std::vector<TensorSpec> &outputs() const;
  const std::vector<Tensor> &exampleInputs() const;

  /// Compilation warnings for the user, such as about ops that fall back to the host.
  const std::vector<std::string> &warnings() const;

  /// A session with the state as it was exported. Random ops draw from `seed`.
  Result<Session> session(std::uint64_t seed = 0) const;

  /// `Session::run` of the only entry, on a session that the executable and its copies share.
  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs,
                                  const RunOptions &options = {}) const;

private:
  friend class runtime::LoadedProgram;
  explicit Executable(std::shared_ptr<runtime::LoadedProgram> program)
      : program_(std::move(program)) {}

  std::shared_ptr<runtime::LoadedProgram> program_;
};

} // namespace atenc
