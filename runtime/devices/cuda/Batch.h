#pragma once

#include "runtime/devices/cuda/Matmuls.h"

#include <list>
#include <span>
#include <unordered_map>

namespace atenc::runtime::cuda {

/// A kernel that is loaded for as long as this lives.
struct Kernel {
  Function function = nullptr;
  std::shared_ptr<OpaqueModule> module;
};

/// Calls that are to run one after the other, and that the driver has not seen yet.
struct Batch {
  /// Of a kernel or of a matmul. Equal ones differ at most in their arguments' values.
  struct Call {
    Function function = nullptr;
    const MatmulPlan *matmul = nullptr;
    unsigned blocks = 0, threads = 0;
    std::size_t firstArgument = 0, argumentCount = 0;

    bool operator==(const Call &) const = default;
  };

  /// Each takes the arguments that were added since the last call.
  void add(const Kernel &kernel, std::int64_t blocks, std::int64_t threads);
  void add(std::shared_ptr<const MatmulPlan> matmul);
  void clear();

  std::span<const std::uint64_t> argumentsOf(const Call &call) const {
    return std::span(arguments).subspan(call.firstArgument, call.argumentCount);
  }

  std::vector<Call> calls;
  /// 64 bits for each parameter.
  std::vector<std::uint64_t> arguments;
  /// What the calls point to.
  std::vector<std::shared_ptr<const void>> owners;
};

/// Gives batches to the driver. One with the calls of an earlier one is replayed as a CUDA graph,
/// in which only the nodes whose arguments have changed are updated. Methods throw `Error`.
class Submitter {
public:
  explicit Submitter(Context &context) : context_(context) {}

  void submit(const Batch &batch, Stream stream, bool mayUseGraph);

private:
  struct Recording {
    std::size_t hash = 0;
    /// With the arguments that `executable` has.
    Batch batch;
    /// The nodes belong to it, so it must last as long as `executable`.
    Owned<Graph> graph{nullptr, nullptr};
    Owned<GraphExec> executable{nullptr, nullptr};
    std::vector<GraphNode> nodes;
    bool isRefused = false;
  };

  /// Null the first time.
  Recording *recall(const Batch &batch);
  void build(Recording &recording, const Batch &batch);
  void update(Recording &recording, const Batch &batch);
  /// Valid until the next call.
  KernelNode nodeFor(const Batch &batch, const Batch::Call &call);
  Owned<Graph> captureMatmul(const Batch &batch, const Batch::Call &call);

  Context &context_;
  std::vector<void *> pointers_;
  /// The latest used is first.
  std::list<Recording> recordings_;
  std::unordered_map<std::size_t, std::list<Recording>::iterator> byHash_;
};

} // namespace atenc::runtime::cuda
