#pragma once

#include "runtime/program/Program.h"
#include "tools/common/GivenTensors.h"

/// The inputs of a run on the command line. Each is whole, also for a sharded program. Functions
/// throw `Error`.
namespace atenc::tools {

/// Whether the program has an input that export did not make a constant.
bool needsInputs(const runtime::EntryPoint &entry);

/// The given tensors, converted to the dtypes of the program's inputs.
std::vector<Tensor> inputsFrom(const GivenTensors &given, const runtime::EntryPoint &entry);

/// The values for synthesised integer and bool inputs. Floats are random, between 0 and 1.
struct Filling {
  std::int64_t integer = 0;
  bool truth = false;
};

/// Inputs of the sizes that the program was exported with. Without a filling, their memory is not
/// initialised.
std::vector<Tensor> makeUpInputs(const runtime::EntryPoint &entry, std::optional<Filling> filling);

} // namespace atenc::tools
