#pragma once

#include "atenc/Sharding.h"
#include "atenc/Tensor.h"
#include "runtime/base/Files.h"
#include "runtime/symbolic/Shape.h"

#include <optional>
#include <string>
#include <variant>
#include <vector>

/// What the compiler hands to the runtime, and what an `.atenc` file stores: plain data.
namespace atenc::runtime {

/// A position in `Program::buffers`.
using BufferId = std::size_t;

// Where a record has `onDevice`, it chooses between the memory or the processor of the host and
// those of the program's target. It is always false in a program for the CPU.

struct Input {
  std::string name;
  DType dtype = DType::F32;
  /// The symbols in these take their values from the tensor given, and must lie in their ranges.
  /// The kernels read with `strides`; a tensor laid out otherwise is copied first.
  Shape shape, strides;
  /// For a Python int, which travels as a 0-d i64 tensor: the value that it must have or binds.
  std::optional<SymInt> value;
  /// If a size varies, the whole tensor's sizes at export; if `value` does, its value then. They
  /// satisfy the program's guards, so a benchmark can make up an input of them.
  std::vector<std::int64_t> sizeHints;
  bool mutated = false;
  /// What aliases what in the program follows from these strides, so others are refused.
  bool needsExactStrides = false;
  /// Where `as_strided` takes the input to start in its storage, if the program depends on that.
  /// A `Tensor` has no storage, so it is for a caller that knows of one to check.
  std::optional<SymInt> storageOffset;
  bool onDevice = false;
};

/// A Python float that export fixed. It is no input, but a file of inputs may have a value for it.
struct FixedFloat {
  std::string name;
  /// As text, since JSON has no NaN or infinity.
  std::string value;
};

struct Output {
  DType dtype = DType::F32;
  Shape shape, strides;
  /// An allocated buffer, or an input's, in which case the input itself is returned.
  BufferId buffer = 0;
  /// A Python number, which travels as a 0-d tensor.
  bool isNumber = false;
  bool onDevice = false;
};

struct Constant {
  std::string name;
  Blob data;
  /// A module's buffer that runs write to: it starts as `data` and keeps its value between runs.
  bool isState = false;
  bool onDevice = false;
};

struct InputBuffer {
  std::size_t input = 0;
};
struct ConstantBuffer {
  std::size_t constant = 0;
};
/// Part of the run's arena, which is in the target's memory. The offset is a multiple of 64 and
/// depends on the inputs' sizes alone.
struct ArenaBuffer {
  SymInt offset;
};
/// Made by a step: an output, a value whose size depends on data, or one on a device's host.
struct AllocatedBuffer {};
using Buffer = std::variant<InputBuffer, ConstantBuffer, ArenaBuffer, AllocatedBuffer>;

/// Where a step came from, for errors and profiles. Either part may be empty.
struct Origin {
  /// Such as `aten.masked_scatter`.
  std::string op;
  /// Such as `model.py:12`.
  std::string source;
};

/// Ends the run unless `condition` holds.
struct Guard {
  SymInt condition;
  std::string message;
  Origin origin;
};

struct Allocate {
  BufferId buffer = 0;
  SymInt bytes;
  bool onDevice = false;
};

/// One copy between the host and the device. It allocates each `to`, all in one block.
struct Transfer {
  struct Part {
    BufferId from = 0, to = 0;
    SymInt bytes;
  };

  bool toDevice = false;
  std::vector<Part> parts;
  Origin origin;
};

/// Gives `symbol` the i64 at the start of `buffer`, which is on the host.
struct Bind {
  SymInt symbol;
  BufferId buffer = 0;
};

/// A check that a kernel makes on its data.
struct Check {
  /// `{value}` and `{bound}` stand for what the kernel reports.
  std::string message;
  Origin origin;
};

/// One parallel pass of a kernel. It ends before the next begins.
struct Phase {
  /// A position in `Code::entries`.
  std::size_t entry = 0;
  /// The number of independent pieces; may be 0.
  SymInt tasks;
  /// On a CPU, a rough count of cycles for all tasks, which decides whether to wake threads.
  SymInt cycles;
};

struct Launch {
  std::vector<Phase> phases;
  std::vector<BufferId> buffers;
  std::vector<SymInt> sizes;
  /// Scratch memory, aligned to 64 bytes: one block for all phases, and one for each thread.
  SymInt sharedBytes, threadBytes;
  std::vector<Check> checks;
  Origin origin;
  bool onDevice = false;
  /// For profiles: the multiplies and adds of its contractions, and the least that it must read and
  /// write.
  SymInt flops, bytes;
  /// The next step is a launch that may run at the same time, and has tasks whenever this one has.
  /// Each has one phase, and no checks or shared scratch.
  bool runsWithNext = false;
};

/// Makes each allocated buffer of `to` another name for the memory of that of `from`, all at once.
struct Forward {
  std::vector<BufferId> from, to;
};

/// Ends the use of an allocated buffer. Its memory is freed when no other buffer names it.
struct Release {
  BufferId buffer = 0;
};

/// Gives `symbol` a value that follows from other symbols.
struct Define {
  SymInt symbol, value;
};

/// Changes how the ranks hold a row-major tensor on the host. Never in a branch or a loop.
struct Collective {
  enum class Kind : std::uint8_t { AllReduce, AllGather, ReduceScatter, AllToAll };
  static constexpr std::array<std::string_view, 4> kindNames{"all_reduce", "all_gather",
                                                             "reduce_scatter", "all_to_all"};

  Kind kind = Kind::AllReduce;
  BufferId from = 0, to = 0;
  DType dtype = DType::F32;
  Placement::Reduction reduction = Placement::Reduction::Sum;
  /// Of the whole tensor.
  SymInt bytes;
  /// Of each `period` bytes of the whole, rank r holds the r-th `chunk`. On a side that is not
  /// sharded, both are `bytes`.
  SymInt fromPeriod, fromChunk, toPeriod, toChunk;
  Origin origin;

  std::string_view name() const { return kindNames[static_cast<std::size_t>(kind)]; }
};

struct Branch;
struct Loop;
using Step = std::variant<Guard, Allocate, Bind, Launch, Forward, Release, Define, Branch, Loop,
                          Transfer, Collective>;

struct Branch {
  SymInt condition;
  std::vector<Step> ifTrue, ifFalse;
};

/// Runs `test`, and then, if `condition` holds, `body` and itself again.
struct Loop {
  std::vector<Step> test;
  SymInt condition;
  std::vector<Step> body;
};

struct Code {
  /// For the CPU, an ELF shared object. Each other target has a format of its own.
  Blob image;
  /// The kernels in the image, and the routines of the runtime's library that launches call.
  std::vector<std::string> entries;
  /// The CPU features that the code may use, by LLVM's names, such as `avx2`.
  std::vector<std::string> features;
};

/// How the ranks hold one of the model's inputs or outputs.
struct Part {
  Placement placement;
  /// Of a sharded dimension. If it varies, it is also passed as an int, after the model's own
  /// inputs or outputs and in their order.
  SymInt wholeSize;
};

struct Mesh {
  /// No ranks if the program is not sharded.
  std::int64_t ranks = 0, rank = 0;
  std::vector<Part> inputs, outputs;
};

struct Program {
  std::string target;
  std::vector<Input> inputs;
  std::vector<FixedFloat> fixedFloats;
  /// The symbols that were exported from 2 up, and that may be 1 all the same. For messages.
  std::vector<std::string> widenedSymbols;
  /// Named `output_0`, `output_1` and so on.
  std::vector<Output> outputs;
  std::vector<Constant> constants;
  std::vector<Buffer> buffers;
  SymInt arenaBytes;
  std::vector<Step> steps;
  /// What the host runs, and what the target's device does.
  Code code, deviceCode;
  /// What the user should know of how it was compiled.
  std::vector<std::string> warnings;
  std::vector<Tensor> exampleInputs;
  /// JSON that tells Python how arguments and results nest; the runtime only stores it.
  std::string callSignature;
  Mesh mesh;
};

} // namespace atenc::runtime
