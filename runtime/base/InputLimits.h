#pragma once

#include <cstdint>
#include <string_view>

/// How much a file may ask for. docs/limits.md states these, and the limits on nesting that each
/// parser keeps beside its recursion.
namespace atenc::limits {

/// Of a graph with its nested ones, or the ops of a text.
inline constexpr std::uint64_t nodes = 200'000;
/// As for most of PyTorch's ops.
inline constexpr std::uint64_t rank = 64;
/// Of one JSON document, pickle or `.mlir`.
inline constexpr std::uint64_t documentBytes = 512 << 20;
/// A node takes about 50, and each value about 100 bytes of memory.
inline constexpr std::uint64_t jsonValues = 1 << 24;
inline constexpr std::uint64_t jsonDepth = 1000;
/// A tensor takes about 30.
inline constexpr std::uint64_t pickleSteps = 1 << 20;
/// A zip archive may unpack to this many bytes, and this many more for each of its own.
inline constexpr std::uint64_t unpackedBytes = 1 << 30, unpackedBytesPerByte = 32;

/// Throws if `count` is past `limit`. `what` is such as "dimensions in a tensor". The code is
/// `Unsupported`, since the model may be valid, and `torch.compile` can then run it in eager.
void expectAtMost(std::uint64_t limit, std::string_view what, std::uint64_t count);

/// Checks the size and the depth of JSON, before it costs any memory. `name` is for the message.
void checkJson(std::string_view text, std::string_view name);

} // namespace atenc::limits
