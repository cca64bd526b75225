// Pointwise arithmetic, logic and classification that are not primitives.

include "dialects/aten/AtenOp.td"

class Aten_Unary<string mnemonic, string text, Promotion promotion, string dtypes = "Any",
                 list<string> names = []> : Aten_UnaryOp<mnemonic, promotion, dtypes> {
  let summary = text;
  let aliases = names;
}
class Aten_Binary<string mnemonic, string text, Promotion promotion, string dtypes = "Any",
                  list<string> names = []> : Aten_BinaryOp<mnemonic, promotion, dtypes> {
  let summary = text;
  let aliases = names;
}

def Aten_LogicalNotOp : Aten_Unary<"logical_not", "Whether `self` is zero", AlwaysBool>;
def Aten_LogicalAndOp : Aten_Binary<"logical_and", "Whether both are nonzero", AlwaysBool>;
def Aten_LogicalOrOp : Aten_Binary<"logical_or", "Whether either is nonzero", AlwaysBool>;
def Aten_LogicalXorOp : Aten_Binary<"logical_xor", "Whether exactly one is nonzero", AlwaysBool>;

def Aten_IsNanOp : Aten_Unary<"isnan", "Whether `self` is NaN", AlwaysBool>;
def Aten_IsInfOp : Aten_Unary<"isinf", "Whether `self` is infinite", AlwaysBool>;
def Aten_IsPosInfOp : Aten_Unary<"isposinf", "Whether `self` is +infinity", AlwaysBool>;
def Aten_IsNegInfOp : Aten_Unary<"isneginf", "Whether `self` is -infinity", AlwaysBool>;
def Aten_IsFiniteOp : Aten_Unary<"isfinite", "Whether `self` is neither infinite nor NaN", AlwaysBool>;
def Aten_SignBitOp : Aten_Unary<"signbit", "Whether the sign bit is set", AlwaysBool>;

def Aten_SignOp : Aten_Unary<"sign", "-1, 0 or 1, or a complex number scaled to length 1; 0 for NaN", Promoted, "Any", ["sgn"]>;
def Aten_FracOp : Aten_Unary<"frac", "self - trunc(self)", Promoted, "Float">;
def Aten_ReciprocalOp : Aten_Unary<"reciprocal", "1 / self", IntToFloat>;
def Aten_SincOp : Aten_Unary<"sinc", "sin(pi * self) / (pi * self)", IntToFloat, "Any", ["special_sinc"]>;
def Aten_AngleOp : Aten_PointwiseOp<"angle", (ins Tensor:$self), ["self"], IntToFloat, "Any",
    [DTypeIs<"realDType(result.dtype)">]> {
  let summary = "The angle in the complex plane: pi for a negative real number";
}
def Aten_EntropyOp : Aten_Unary<"special_entr", "-self * log(self), 0 at zero and -infinity below", IntToFloat>;
def Aten_CubeRootOp : Aten_Unary<"prims.cbrt", "The cube root", IntToFloat, "Any", ["prims::cbrt"]>;
def Aten_TimesPowerOfTwoOp : Aten_Binary<"ldexp", "self * 2 ** other", IntToFloat>;
def Aten_CommonDivisorOp : Aten_Binary<"gcd", "The greatest common divisor", Promoted, "Integer">;
def Aten_CommonMultipleOp : Aten_Binary<"lcm", "The least common multiple", Promoted, "Integer">;
def Aten_MultiplyAddOp : Aten_PointwiseOp<"prims.fma",
    (ins TensorOrScalar:$a, TensorOrScalar:$b, TensorOrScalar:$c), ["a", "b", "c"]> {
  let summary = "a * b + c";
  let aliases = ["prims::fma"];
}
def Aten_Deg2radOp : Aten_Unary<"deg2rad", "Degrees to radians", IntToFloat>;
def Aten_Rad2degOp : Aten_Unary<"rad2deg", "Radians to degrees", IntToFloat>;

def Aten_FmaxOp : Aten_Binary<"fmax", "The larger; NaN only if both are", Promoted>;
def Aten_FminOp : Aten_Binary<"fmin", "The smaller; NaN only if both are", Promoted>;
def Aten_HypotenuseOp : Aten_Binary<"hypot", "sqrt(self ** 2 + other ** 2)", Promoted, "Float">;
def Aten_LogaddexpOp : Aten_Binary<"logaddexp", "log(e ** self + e ** other)", Promoted, "Inexact">;
def Aten_Logaddexp2Op : Aten_Binary<"logaddexp2", "log2(2 ** self + 2 ** other)", Promoted, "Float">;
def Aten_XlogyOp : Aten_Binary<"xlogy", "self * log(other), or 0 where `self` is", IntToFloat, "Any", ["special_xlogy"]>;
def Aten_Xlog1pyOp : Aten_Binary<"special_xlog1py", "self * log1p(other), or 0 where `self` is", IntToFloat>;

def Aten_SquareOp : Aten_PointwiseOp<"square", (ins Tensor:$self), ["self"], Promoted, "Any",
    [Rule<"if (self.dtype() == DType::Bool) result.commonDType = result.dtype = DType::I64">]> {
  let summary = "self * self";
}

def Aten_FloatPowerOp : Aten_PointwiseOp<"float_power", (ins TensorOrScalar:$self, TensorOrScalar:$exponent),
    ["self", "exponent"], Promoted, "Any", [Rule<"result.commonDType = result.dtype = isComplex(result.dtype) ? DType::Complex128 : DType::F64">]> {
  let summary = "self ** exponent, in f64";
}

def Aten_LogitOp : Aten_PointwiseOp<"logit", (ins Tensor:$self, Maybe<Float>:$eps), ["self"], IntToFloat, "Any",
    [Fits<["eps"]>]> {
  let summary = "log(self / (1 - self)), after clamping to [eps, 1 - eps]";
  let aliases = ["special_logit"];
}

def Aten_RoundDecimalsOp : Aten_PointwiseOp<"round.decimals", (ins Tensor:$self, Default<Int, "0">:$decimals),
    ["self"], Promoted, "Float"> {
  let summary = "Rounds to a number of decimal places, ties to even";
  let aliases = ["special_round"];
}

def Aten_NanToNumOp : Aten_PointwiseOp<"nan_to_num",
    (ins Tensor:$self, Maybe<Float>:$nan, Maybe<Float>:$posinf, Maybe<Float>:$neginf), ["self"]> {
  let summary = "Replaces NaN and the infinities";
}

def Aten_HeavisideOp : Aten_PointwiseOp<"heaviside", (ins TensorOrScalar:$self, TensorOrScalar:$values),
    ["self", "values"], Promoted, "Any", [SameDType<["self", "values"]>]> {
  let summary = "0 below zero, `values` at zero and 1 above";
}

def Aten_IsCloseOp : Aten_PointwiseOp<"isclose",
    (ins TensorOrScalar:$self, TensorOrScalar:$other, Default<Float, "1e-5">:$rtol,
         Default<Float, "1e-8">:$atol, Default<Bool, "false">:$equal_nan),
    ["self", "other"], AlwaysBool, "Any", [Rule<[{expectSameDType({self, other});
      require(rtol >= 0 && atol >= 0, "expects 'rtol' and 'atol' not to be negative");
      if (rtol > 0 || atol > 0)
        promote(result, {self, other}, Promotion::IntToFloat, DTypes::Any)}]>, DTypeIs<"DType::Bool">]> {
  let summary = "|self - other| <= atol + rtol * |other|";
}

class Aten_ClampingOp<string mnemonic, dag parameters, list<string> bounds, list<Rule> more = []>
    : Aten_PointwiseOp<mnemonic, parameters, ["self"] # bounds, Promoted, "Any",
          !foreach(bound, bounds, Rule<"expectFits(" # bound # ", result.dtype)">) #
          [Rule<"if (" # !interleave(!foreach(bound, bounds, "(" # bound # " && " # bound # ".isNumber())"), " || ") #
                !if(!eq(!size(bounds), 2), " || (min && max)", "") #
                [{) require(result.dtype != DType::Bool, "expects operands that are not all bool")}]>] # more>;

def Aten_ClampOp : Aten_ClampingOp<"clamp",
    (ins Tensor:$self, MaybeTensorOrScalar:$min, MaybeTensorOrScalar:$max), ["min", "max"],
    [Rule<[{require(min || max, "expects 'min' or 'max', but has neither")}]>]> {
  let summary = "minimum(maximum(self, min), max)";
  let aliases = ["clip"];
}
def Aten_ClampMinOp : Aten_ClampingOp<"clamp_min", (ins Tensor:$self, TensorOrScalar:$min), ["min"]> {
  let summary = "maximum(self, min)";
}
def Aten_ClampMaxOp : Aten_ClampingOp<"clamp_max", (ins Tensor:$self, TensorOrScalar:$max), ["max"]> {
  let summary = "minimum(self, max)";
}

def Aten_LerpOp : Aten_PointwiseOp<"lerp", (ins Tensor:$self, Tensor:$end, TensorOrScalar:$weight),
    ["self", "end"], Promoted, "Inexact",
    [SameDType<["self", "end"]>, Rule<"if (weight.rank() > 0) expectSameDType({self, weight})">,
     Rule<"expectFits(weight, opmathDType(result.dtype))">,
     Broadcast<["self", "end", "weight"]>]> {
  let summary = "self + weight * (end - self)";
}

class Aten_AddcOp<string mnemonic, list<Rule> more = []> : Aten_PointwiseOp<mnemonic,
    (ins Tensor:$self, Tensor:$tensor1, TensorOrScalar:$tensor2, Default<Scalar, "1">:$value),
    ["self", "tensor1", "tensor2"], Promoted, "NotBool", [FitsOpmath<["value"]>] # more>;

def Aten_AddcmulOp : Aten_AddcOp<"addcmul">,
    IsFactorOf<"value", "tensor1"> { let summary = "self + value * tensor1 * tensor2"; }
def Aten_AddcdivOp : Aten_AddcOp<"addcdiv",
    [Rule<"if (!isInexact(tensor1.dtype())) expectDType(tensor2, DTypes::Inexact)">]>,
    IsFactorOf<"value", "tensor1"> {
  let summary = "self + value * tensor1 / tensor2";
}

// These pass their operands on to an op that promotes them, and that must still see numbers.
let promotesOperands = 0 in {

def Aten_RsubOp : Aten_PointwiseOp<"rsub",
    (ins TensorOrScalar:$self, TensorOrScalar:$other, Default<Scalar, "1">:$alpha), ["self", "other"],
    Promoted, "Any", [Expect<"self", "NotBool">, Expect<"other", "NotBool">]>,
    IsFactorOf<"alpha", "self"> {
  let summary = "other - alpha * self";
}
def Aten_FloorDivideOp : Aten_Binary<"floor_divide", "Python's self // other", Promoted, "NotBool">;
def Aten_ModuloOp : Aten_Binary<"remainder", "Python's self % other", Promoted, "NotBool">;

} // promotesOperands

foreach op = [
    Aten_LogicalNotOp, Aten_LogicalAndOp, Aten_LogicalOrOp, Aten_LogicalXorOp, Aten_SignOp, Aten_FracOp,
    Aten_ReciprocalOp, Aten_SincOp, Aten_Deg2radOp, Aten_Rad2degOp, Aten_HypotenuseOp, Aten_XlogyOp,
    Aten_SquareOp, Aten_LogitOp, Aten_NanToNumOp, Aten_HeavisideOp, Aten_ClampOp, Aten_ClampMinOp,
    Aten_ClampMaxOp, Aten_LerpOp, Aten_AddcmulOp, Aten_AddcdivOp, Aten_FloorDivideOp, Aten_ModuloOp,
    Aten_TimesPowerOfTwoOp, Aten_CommonDivisorOp, Aten_CommonMultipleOp, Aten_FloatPowerOp] in
  def op # InPlace : Aten_InPlaceOp<op>;

def Aten_RoundDecimalsInPlaceOp : Aten_InPlaceOp<Aten_RoundDecimalsOp> {
  let opName = "round_.decimals";
  let aliases = [];
}

def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_ReciprocalOp, Aten_SquareOp]>;
def : Autocast<"Promote", ["cuda", "xpu", "mps"], [Aten_AddcdivOp, Aten_AddcmulOp]>;
