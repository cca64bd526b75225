#pragma once

#include <cstdint>
#include <string_view>

/// Resource limits on untrusted files. docs/limits.md lists these, and the nesting limits that each
/// recursive parser defines for itself.
namespace atenc::limits {

/// Nodes in a graph, nested graphs included, or ops in an `.mlir` file.
inline constexpr std::uint64_t nodes = 200'000;
/// Dimensions in a tensor. Most of PyTorch's ops have the same limit.
inline constexpr std::uint64_t rank = 64;
/// The size of one JSON document, pickle or `.mlir` file.
inline constexpr std::uint64_t documentBytes = 512 << 20;
/// A graph node takes about 50 JSON values, and each value about 100 bytes of memory.
inline constexpr std::uint64_t jsonValues = 1 << 24;
inline constexpr std::uint64_t jsonDepth = 1000;
/// Opcodes executed in one pickle. A tensor takes about 30.
inline constexpr std::uint64_t pickleSteps = 1 << 20;
/// A zip archive may unpack to `unpackedBytes + unpackedBytesPerByte * archive size` bytes.
inline constexpr std::uint64_t unpackedBytes = 1 << 30, unpackedBytesPerByte = 32;

/// Throws if `count` is past `limit`. `what` is such as "dimensions in a tensor". The code is
/// `Unsupported`, since the model may be valid, and `torch.compile` can then run it in eager.
void expectAtMost(std::uint64_t limit, std::string_view what, std::uint64_t count);

/// Checks the size and the depth of JSON, before it costs any memory. `name` is for the message.
void checkJson(std::string_view text, std::string_view name);

} // namespace atenc::limits
