#pragma once

#include "dialects/aten/Diagnostics.h"

namespace atenc::aten {

/// A pass that fails by throwing `Error`, which must not unwind through MLIR's pass manager. `Base`
/// is the class that TableGen generates for the pass.
template <typename Base>
class ThrowingPass : public Base {
public:
  using Base::Base;

  void runOnOperation() final {
    if (failed(reportErrors(&this->getContext(), [&] { runOrThrow(); })))
      this->signalPassFailure();
  }

protected:
  virtual void runOrThrow() = 0;
};

} // namespace atenc::aten
