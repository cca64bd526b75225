#pragma once

#include "runtime/program/Program.h"

/// Conversions between whole tensors and a sharded program's per-rank parts. These throw `Error`.
namespace atenc::runtime {

/// A view of the `rank`-th `chunk` along `dim`, which may be short or empty.
Tensor viewOfChunk(const Tensor &whole, std::int64_t dim, std::int64_t chunk, std::int64_t rank);

/// The global shape of an input, sharded or not.
Shape wholeShapeOf(const EntryPoint &entry, std::size_t input);

/// This rank's arguments for `entry`, from the model's whole inputs. None may be `Partial`.
std::vector<Tensor> partsOfInputs(const EntryPoint &entry, std::span<const Tensor> whole);

/// Gathers the ranks' `part`s into the whole tensor on rank 0. `placement` may not be `Partial`.
/// All ranks call it together, and fail together.
std::optional<Tensor> collectOnFirstRank(Communicator &communicator, const Tensor &part,
                                         const Placement &placement);

} // namespace atenc::runtime
