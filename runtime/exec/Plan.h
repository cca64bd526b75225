#pragma once

#include "runtime/exec/Device.h"
#include "runtime/exec/Signature.h"

/// A program after validation, in the form that is quickest to interpret. It points into the
/// `Program`, which must outlive it.
namespace atenc::runtime {

struct GuardStep {
  const Guard *source;
  Size condition;
};

struct AllocateStep {
  BufferId buffer;
  Size bytes;
  bool onDevice;
};

struct TransferStep {
  const Transfer *source;
  /// For each part.
  std::vector<Size> bytes;
};

struct BindStep {
  const Bind *source;
  std::size_t symbol;
  Range range;
};

struct LaunchStep {
  struct Pass {
    void *entry;
    Size tasks, cycles;
  };

  const Launch *source;
  std::vector<Pass> phases;
  std::vector<Size> sizes;
  Size sharedBytes, threadBytes, flops, bytes;
  /// The launch writes to an input or to state from the host, so it must first wait for the
  /// device's checks to pass.
  bool writesToCaller = false;
};

struct DefineStep {
  std::size_t symbol;
  Size value;
};

struct CollectiveStep {
  const Collective *source;
  Size bytes, fromPeriod, fromChunk, toPeriod, toChunk;
};

struct BranchStep;
struct LoopStep;
using Block =
    std::vector<std::variant<GuardStep, AllocateStep, BindStep, LaunchStep, Forward, Release,
                             DefineStep, BranchStep, LoopStep, TransferStep, CollectiveStep>>;

struct BranchStep {
  Size condition;
  Block ifTrue, ifFalse;
};

struct LoopStep {
  Block test;
  Size condition;
  Block body;
};

struct OutputPlan {
  const Output *source;
  /// The input that is returned, if it is one.
  std::optional<std::size_t> input;
  std::vector<Size> shape, strides;
};

struct Plan {
  /// Validates `program` and loads its code. Throws `Error`.
  explicit Plan(const Program &program);
  Plan(const Plan &) = delete;
  Plan &operator=(const Plan &) = delete;
  ~Plan();

  const Program &program;
  /// Both are the same device in a program for the CPU.
  Device &host, &target;
  SizeTable sizes;
  Signature signature;
  LoadedCode code, deviceCode;

  /// What runs read and write for each constant: its data, or a copy.
  std::vector<std::shared_ptr<void>> constants;
  bool hasState = false;

  /// Each buffer's address if it is a constant, or else null.
  std::vector<void *> fixedAddresses;
  std::vector<std::pair<BufferId, std::size_t>> inputBuffers;
  std::vector<std::pair<BufferId, Size>> arenaBuffers;
  std::vector<BufferId> allocatedBuffers;
  Size arenaBytes;

  /// The top-level guards that depend only on the inputs' sizes. They run first, since the arena's
  /// layout may rely on them.
  Block entryGuards;
  Block body;
  std::vector<OutputPlan> outputs;
  /// The most buffers and sizes that one launch takes.
  std::size_t maxBuffers = 0, maxSizes = 0;
};

} // namespace atenc::runtime
