#include "runtime/collectives/Parts.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/base/StridedCopy.h"
#include "runtime/collectives/Agreement.h"
#include "runtime/collectives/Collectives.h"

#include <numeric>

namespace atenc::runtime {
namespace {

/// Checked before sharding, so that the error shows the global sizes that the user knows.
void expectWholeShape(const Input &input, const Shape &shape, const Tensor &given) {
  if (!std::ranges::equal(shape, given.shape(), [](const SymInt &expected, std::int64_t size) {
        return expected.constant().value_or(size) == size;
      }))
    fail(StatusCode::InvalidArgument, "expects input '", input.name, "' to have shape ", shape,
         ", but it has ", listOf(given.shape()));
}

} // namespace

Tensor viewOfChunk(const Tensor &whole, std::int64_t dim, std::int64_t chunk, std::int64_t rank) {
  std::vector<std::int64_t> shape = whole.shape();
  std::int64_t start = std::min(shape[dim], rank * chunk);
  shape[dim] = std::min(shape[dim] - start, chunk);
  std::int64_t offset = shape[dim] && whole.numel() ? start * whole.strides()[dim] : 0;
  return orThrow(Tensor::view(whole.data<std::byte>() + (offset * bytesOf(whole.dtype())),
                              whole.dtype(), shape, whole.strides(), whole.owner()));
}

Shape wholeShapeOf(const EntryPoint &entry, std::size_t input) {
  Shape shape = entry.inputs[input].shape;
  const std::vector<Part> &parts = entry.mesh.inputs;
  if (input < parts.size() && parts[input].placement.kind == Placement::Kind::Shard)
    shape.at(parts[input].placement.dim) = parts[input].wholeSize;
  return shape;
}

std::vector<Tensor> partsOfInputs(const EntryPoint &entry, std::span<const Tensor> whole) {
  const Mesh &mesh = entry.mesh;
  std::vector<Tensor> parts(whole.begin(), whole.end());
  for (std::size_t i = 0; i < std::min(whole.size(), mesh.inputs.size()); ++i) {
    const auto &[placement, wholeSize] = mesh.inputs[i];
    if (placement.kind == Placement::Kind::Partial)
      fail(StatusCode::InvalidArgument, "expects each rank's term of input '", entry.inputs[i].name,
           "', which is partial, but has the whole");
    if (placement.kind == Placement::Kind::Replicate)
      continue;
    expectWholeShape(entry.inputs[i], wholeShapeOf(entry, i), whole[i]);
    std::int64_t size = whole[i].shape()[placement.dim];
    parts[i] =
        viewOfChunk(whole[i], placement.dim, (size + mesh.ranks - 1) / mesh.ranks, mesh.rank);
    if (whole[i].isContiguous())
      parts[i] = orThrow(parts[i].contiguous());
    if (!wholeSize.isConstant())
      *parts.emplace_back(orThrow(Tensor::empty(DType::I64, {}))).data<std::int64_t>() = size;
  }
  return parts;
}

std::optional<Tensor> collectOnFirstRank(Communicator &communicator, const Tensor &part,
                                         const Placement &placement) {
  bool collects = communicator.rank() == 0;
  if (placement.kind != Placement::Kind::Shard)
    return collects ? std::optional(part) : std::nullopt;
  std::vector<std::int64_t> sizes = gatherIntegers(communicator, part.shape()[placement.dim]);
  auto withSize = [&](std::int64_t size) {
    std::vector<std::int64_t> shape = part.shape();
    shape[placement.dim] = size;
    return orThrow(Tensor::empty(part.dtype(), shape));
  };

  std::vector<Tensor> parts;
  std::optional<Tensor> whole;
  Sends send(sizes.size());
  Receives receive(sizes.size());
  orThrow(shareStatus(communicator, guarded([&] {
                        send[0] = memoryOf(parts.emplace_back(orThrow(part.contiguous())));
                        if (!collects)
                          return;
                        for (std::size_t rank = 1; rank < sizes.size(); ++rank)
                          receive[rank] = memoryOf(parts.emplace_back(withSize(sizes[rank])));
                        whole = withSize(std::reduce(sizes.begin(), sizes.end()));
                      })));
  exchangeWithOthers(communicator, send, receive);
  for (std::int64_t rank = 0; whole && rank < std::ssize(parts); ++rank)
    copyStrided(parts[rank], viewOfChunk(*whole, placement.dim, sizes[0], rank));
  return whole;
}

} // namespace atenc::runtime
