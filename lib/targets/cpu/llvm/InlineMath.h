#pragma once

#include "lib/targets/cpu/llvm/Lanes.h"

namespace atenc::cpu {

/// The f32 functions of softmax and the activations, without calls or branches. Each is within
/// 3 ulp, is right for zeros, subnormals, infinities and NaN, and treats all lanes and scalars
/// alike. MLIR's approximations mishandle subnormals and -0, and are slow without FMA.
class InlineMath {
public:
  explicit InlineMath(bool hasFma) : hasFma_(hasFma) {}

  Lanes exp(Lanes x) const;
  Lanes log(Lanes x) const;
  Lanes tanh(Lanes x) const;
  Lanes erf(Lanes x) const;

private:
  struct Reduced;

  Lanes multiplyAdd(Lanes a, Lanes b, Lanes c) const;
  Lanes polynomial(Lanes x, llvm::ArrayRef<float> coefficients) const;
  Reduced reduce(Lanes x, int bias) const;
  Lanes expm1(Lanes x) const;

  bool hasFma_;
};

} // namespace atenc::cpu
