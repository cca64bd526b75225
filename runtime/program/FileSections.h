#pragma once

#include "runtime/base/FileKind.h"
#include "runtime/base/Files.h"

#include <array>
#include <string>

/// The parts of an `.atenc` file, for the functions that read and write one.
namespace atenc::runtime {

struct FileHeader {
  std::array<char, compiledMagic.size()> magic{};
  std::uint64_t version = 0;
  std::uint64_t planBytes = 0;
  std::uint64_t codeBytes = 0;
  std::uint64_t fileBytes = 0;
  std::uint64_t deviceCodeBytes = 0;
  std::uint64_t dataChecksum = 0;
  /// Of `FileSections::checked()`.
  std::uint64_t checksum = 0;
};

struct FileSections {
  using Bytes = std::span<const std::byte>;

  FileHeader header;
  std::string plan;
  std::span<std::byte> code, deviceCode, data;

  /// What `header.checksum` covers: all but itself and the data.
  std::array<Bytes, 4> checked() const {
    return {std::as_bytes(std::span(&header, 1)).first(offsetof(FileHeader, checksum)),
            std::as_bytes(std::span(plan)), code, deviceCode};
  }
};

/// Each throws the `Error` for a checksum that does not match.
[[noreturn]] void refuseDamagedPlanOrCode();
[[noreturn]] void refuseDamagedData();

/// Verifies a version 1 file's checksums, and rewrites its plan in the current format.
void migrateFromVersion1(FileSections &file, bool checksData);

} // namespace atenc::runtime
