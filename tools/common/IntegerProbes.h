#pragma once

namespace atenc::tools {

/// A loop of the fastest instructions that multiply narrow integers and add up the products.
struct IntegerProbe {
  /// Null if the host has none.
  int (*run)(int factor) = nullptr;
  /// The multiplies and adds in one run.
  double operations = 0;
};

IntegerProbe probeOfBytes();
IntegerProbe probeOfWords();

} // namespace atenc::tools
