#include "lib/compiler/Constants.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/kernel/Kernel.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Pages.h"
#include "runtime/base/StoredDType.h"
#include "runtime/base/Text.h"

#include "llvm/Support/xxhash.h"

namespace atenc::compiler {

size_t ConstantTable::positionOf(aten::WeightOp weight) {
  auto found = weights_.find(weight.getKey());
  if (found == weights_.end())
    fail(StatusCode::InvalidModel, "the weight '", weight.getKey(),
         "' has no data, as when a model is exported with fake tensors");
  const Tensor &data = found->second;
  runtime::Constant constant{.name = weight.getKey(),
                             .data = {runtime::memoryOf(data), data.owner()},
                             .onDevice = kernel::deviceOf(weight) != aten::hostDevice};
  if (kernel::isWritten(weight))
    return positionOfState(weight, data, std::move(constant));
  auto [known, isNew] = readOnly_.try_emplace(
      {data.data(), constant.data.bytes.size(), constant.onDevice}, program_.constants.size());
  if (isNew)
    program_.constants.push_back(std::move(constant));
  return known->second;
}

size_t ConstantTable::positionOfState(aten::WeightOp weight, const Tensor &data,
                                      runtime::Constant constant) {
  bool onDevice = constant.onDevice;
  auto [known, isNew] = slots_.try_emplace(weight.getKey(), program_.stateSlots.size());
  if (isNew) {
    Tensor seen = fromStored(
        data, aten::Codec<DType>::read(weight->getAttr(aten::attr::dtype)).value_or(data.dtype()));
    program_.stateSlots.push_back(
        {program_.constants.size(), {}, seen.dtype(), seen.shape(), seen.strides()});
    program_.constants.push_back(std::move(constant));
  }
  runtime::StateSlot &slot = program_.stateSlots[known->second];
  if (program_.constants[slot.constant].onDevice != onDevice)
    aten::unsupported("the buffer '", weight.getKey(),
                      "', which one entry needs on the host and another on the device");
  using Names = std::vector<std::string>;
  for (const std::string &name :
       aten::Codec<Names>::read(weight->getAttr(aten::attr::tied)).value_or(Names()))
    if (!llvm::is_contained(slot.aliases, name))
      slot.aliases.push_back(name);
  return slot.constant;
}

/// A hash of a few parts of the bytes. Weights that differ nearly always differ in those.
static uint64_t sampleHashOf(llvm::StringRef bytes) {
  constexpr size_t samples = 16, sampleBytes = 256;
  uint64_t hash = bytes.size();
  for (size_t sample : llvm::seq(samples))
    hash =
        (31 * hash) + llvm::xxh3_64bits(bytes.substr(bytes.size() / samples * sample, sampleBytes));
  return hash;
}

void compactConstants(runtime::Program &program) {
  std::vector<bool> isState(program.constants.size());
  for (const runtime::StateSlot &slot : program.stateSlots)
    isState[slot.constant] = true;
  std::vector<runtime::Constant> kept;
  std::vector<size_t> positions;
  std::unordered_map<uint64_t, std::vector<size_t>> byHash;
  for (runtime::Constant &constant : program.constants) {
    if (runtime::isAllZero(constant.data.bytes)) {
      constant.data = runtime::allocateZeros(constant.data.bytes.size());
      constant.isZero = true;
    }
    std::string_view bytes = textOf(constant.data.bytes);
    size_t position = kept.size();
    if (!isState[positions.size()]) {
      std::vector<size_t> &similar = byHash[sampleHashOf(bytes)];
      auto equal = llvm::find_if(similar, [&](size_t other) {
        return kept[other].onDevice == constant.onDevice && textOf(kept[other].data.bytes) == bytes;
      });
      position = equal != similar.end() ? *equal : similar.emplace_back(position);
    }
    positions.push_back(position);
    if (position == kept.size())
      kept.push_back(std::move(constant));
  }
  program.constants = std::move(kept);
  for (runtime::StateSlot &slot : program.stateSlots)
    slot.constant = positions[slot.constant];
  for (runtime::EntryPoint &entry : program.entries)
    for (runtime::Buffer &buffer : entry.buffers)
      if (auto *constant = std::get_if<runtime::ConstantBuffer>(&buffer))
        constant->constant = positions[constant->constant];
}

} // namespace atenc::compiler
