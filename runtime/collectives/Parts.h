#pragma once

#include "runtime/program/Program.h"

/// Between whole tensors and the parts that a sharded program takes and gives. These throw `Error`.
namespace atenc::runtime {

/// A view of the `rank`-th `chunk` along `dim`, which may be short or empty.
Tensor viewOfChunk(const Tensor &whole, std::int64_t dim, std::int64_t chunk, std::int64_t rank);

/// Of an input, which need not be sharded.
Shape wholeShapeOf(const Program &program, std::size_t input);

/// All that `program` takes, given the model's inputs. None of those may be partial.
std::vector<Tensor> partsOfInputs(const Program &program, std::span<const Tensor> whole);

/// On rank 0, the tensor of which each rank has `part`, which is not partial. All ranks call it
/// together, and fail together.
std::optional<Tensor> collectOnFirstRank(Communicator &communicator, const Tensor &part,
                                         const Placement &placement);

} // namespace atenc::runtime
