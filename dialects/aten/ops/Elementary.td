// The pointwise primitives. passes/fusion/ScalarOps.cpp gives each its meaning.

include "dialects/aten/AtenOp.td"

// The operands are converted in the kernel, where that costs no op.
let promotesOperands = 0, role = "Role::Pointwise" in {

class Aten_AlphaOp<string mnemonic, string dtypes, Rule alphaFits> : Aten_PointwiseOp<mnemonic,
    (ins TensorOrScalar:$self, TensorOrScalar:$other, Default<Scalar, "1">:$alpha),
    ["self", "other"], Promoted, "Any",
    [Expect<"self", dtypes>, Expect<"other", dtypes>,
     Rule<[{require(isInexact(result.dtype) || alpha.asInteger(), "expects an integer 'alpha' for dtype ", result.dtype)}]>,
     alphaFits]>;

def Aten_AddOp : Aten_AlphaOp<"add", "Any", Fits<["alpha"]>>,
    IsFactorOf<"alpha", "other"> {
  let summary = "self + alpha * other";
  let role = "roleOfSum(op)";
}
def Aten_SubOp : Aten_AlphaOp<"sub", "NotBool",
    Rule<[{expectFits("-alpha", alpha.asInteger()   ? Scalar(-*alpha.asInteger())
                               : alpha.asComplex() ? alpha : Scalar(-*alpha.asDouble()),
                      result.dtype)}]>>, IsFactorOf<"alpha", "other"> {
  let summary = "self - alpha * other";
  let aliases = ["subtract"];
  let role = "roleOfSum(op)";
}
def Aten_MulOp : Aten_BinaryOp<"mul"> {
  let summary = "self * other";
  let aliases = ["multiply"];
}
def Aten_DivOp : Aten_PointwiseOp<"div",
    (ins TensorOrScalar:$self, TensorOrScalar:$other, Maybe<String>:$rounding_mode),
    ["self", "other"], Promoted, "Any", [Rule<[{
      require(!rounding_mode || rounding_mode == "trunc" || rounding_mode == "floor",
              "expects 'rounding_mode' to be None, 'trunc' or 'floor'");
      promote(result, {self, other}, rounding_mode ? Promotion::Default : Promotion::IntToFloat,
              rounding_mode ? DTypes::NotBool : DTypes::Any)}]>]> {
  let summary = "self / other, or the quotient rounded by 'trunc' or 'floor'";
  let aliases = ["divide", "true_divide"];
  let role = "roleOfQuotient(op)";
}
def Aten_FmodOp : Aten_BinaryOp<"fmod", Promoted, "NotBool"> {
  let summary = "The remainder of a division that rounds towards zero";
}
def Aten_PowOp : Aten_PointwiseOp<"pow", (ins TensorOrScalar:$self, TensorOrScalar:$exponent),
    ["self", "exponent"], Promoted, "Any",
    [Rule<"if (!self.isNumber() && !exponent.isNumber() && result.dtype == DType::Bool)" #
          "expectDType(exponent, DTypes::NotBool)">,
     // Eager keeps the exponent of an f32 in f64.
     Rule<"if (!self.isNumber() && result.dtype != DType::F32) expectFits(exponent, result.dtype)">]> {
  let summary = "self ** exponent";
  let role = "roleOfPower(op)";
}

let hasFormula = 0 in {

def Aten_WhereOp : Aten_Op<"where",
    (ins TensorOrScalar:$condition, TensorOrScalar:$self, TensorOrScalar:$other),
    [Rule<"if (condition.dtype() != DType::U8) expectDType(condition, DTypes::Bool)">,
     Broadcast<["condition", "self", "other"]>, Promote<["self", "other"]>,
     // Eager lets a number overflow to infinity in f16 and bf16.
     Rule<[{if (opmathDType(result.dtype) == result.dtype)
        for (const Expr &choice : {self, other})
          expectFits(choice, result.dtype)}]>]> {
  let summary = "`self` where the condition holds, and `other` elsewhere";
  let isPointwise = 1;
}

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

def Aten_NegOp : Aten_Unary<"neg", "-self", Promoted, "NotBool", ["negative"]>;
def Aten_AbsOp : Aten_PointwiseOp<"abs", (ins Tensor:$self), ["self"], Promoted, "NotBool",
    [DTypeIs<"realDType(result.dtype)">]> {
  let summary = "The magnitude";
  let aliases = ["absolute"];
}
def Aten_FloorOp : Aten_Unary<"floor", "Rounds down", Promoted, "NotBool">;
def Aten_CeilOp : Aten_Unary<"ceil", "Rounds up", Promoted, "NotBool">;
def Aten_TruncOp : Aten_Unary<"trunc", "Rounds towards zero", Promoted, "NotBool", ["fix"]>;
def Aten_RoundOp : Aten_Unary<"round", "Rounds to the nearest integer, ties to even", Promoted, "NotBool">;
def Aten_BitwiseNotOp : Aten_Unary<"bitwise_not", "~self", Promoted, "IntegerOrBool">;

def Aten_SqrtOp : Aten_Unary<"sqrt", "The square root", IntToFloat>;
def Aten_RsqrtOp : Aten_Unary<"rsqrt", "1 / sqrt(self)", IntToFloat>;
def Aten_ExpOp : Aten_Unary<"exp", "e ** self", IntToFloat>;
def Aten_Exp2Op : Aten_Unary<"exp2", "2 ** self", IntToFloat, "Any", ["special_exp2"]>;
def Aten_Expm1Op : Aten_Unary<"expm1", "e ** self - 1", IntToFloat, "Any", ["special_expm1"]>;
def Aten_LogOp : Aten_Unary<"log", "The natural logarithm", IntToFloat>;
def Aten_Log2Op : Aten_Unary<"log2", "The logarithm to base 2", IntToFloat>;
def Aten_Log10Op : Aten_Unary<"log10", "The logarithm to base 10", IntToFloat>;
def Aten_Log1pOp : Aten_Unary<"log1p", "log(1 + self)", IntToFloat, "Any", ["special_log1p"]>;
def Aten_SinOp : Aten_Unary<"sin", "The sine", IntToFloat>;
def Aten_CosOp : Aten_Unary<"cos", "The cosine", IntToFloat>;
def Aten_TanOp : Aten_Unary<"tan", "The tangent", IntToFloat>;
def Aten_AsinOp : Aten_Unary<"asin", "The inverse sine", IntToFloat, "Any", ["arcsin"]>;
def Aten_AcosOp : Aten_Unary<"acos", "The inverse cosine", IntToFloat, "Any", ["arccos"]>;
def Aten_AtanOp : Aten_Unary<"atan", "The inverse tangent", IntToFloat, "Any", ["arctan"]>;
def Aten_SinhOp : Aten_Unary<"sinh", "The hyperbolic sine", IntToFloat>;
def Aten_CoshOp : Aten_Unary<"cosh", "The hyperbolic cosine", IntToFloat>;
def Aten_TanhOp : Aten_Unary<"tanh", "The hyperbolic tangent", IntToFloat>;
def Aten_AsinhOp : Aten_Unary<"asinh", "The inverse hyperbolic sine", IntToFloat, "Any", ["arcsinh"]>;
def Aten_AcoshOp : Aten_Unary<"acosh", "The inverse hyperbolic cosine", IntToFloat, "Any", ["arccosh"]>;
def Aten_AtanhOp : Aten_Unary<"atanh", "The inverse hyperbolic tangent", IntToFloat, "Any", ["arctanh"]>;
def Aten_ErfOp : Aten_Unary<"erf", "The error function", IntToFloat, "Any", ["special_erf"]>;
def Aten_ErfcOp : Aten_Unary<"erfc", "1 - erf(self)", IntToFloat, "Any", ["special_erfc"]>;

def Aten_PrimBitcastOp : Aten_PointwiseOp<"prim_bitcast", (ins Tensor:$self, DType:$dtype), ["self"],
    Promoted, "Any", [DTypeIs<"dtype">, Rule<[{require(
      bytesOf(dtype) == bytesOf(self.dtype()) && isFloat(dtype) != isFloat(self.dtype()),
      "expects a float and an integer of one size, but has ", self.dtype(), " and ", dtype)}]>]> {
  let summary = "The bits of a float as an integer, or the reverse";
}

def Aten_Atan2Op : Aten_Binary<"atan2", "The angle of the point (other, self)", IntToFloat, "Any", ["arctan2"]>;
def Aten_CopysignOp : Aten_Binary<"copysign", "The magnitude of `self` with the sign of `other`", IntToFloat>;
def Aten_MaximumOp : Aten_Binary<"maximum", "The larger, or NaN if either is", Promoted, "Any", ["max.other"]>;
def Aten_MinimumOp : Aten_Binary<"minimum", "The smaller, or NaN if either is", Promoted, "Any", ["min.other"]>;
def Aten_BitwiseAndOp : Aten_Binary<"bitwise_and", "self & other", Promoted, "IntegerOrBool", ["__and__"]>;
def Aten_BitwiseOrOp : Aten_Binary<"bitwise_or", "self | other", Promoted, "IntegerOrBool", ["__or__"]>;
def Aten_BitwiseXorOp : Aten_Binary<"bitwise_xor", "self ^ other", Promoted, "IntegerOrBool", ["__xor__"]>;
def Aten_BitwiseLeftShiftOp : Aten_Binary<"bitwise_left_shift", "self << other", Promoted, "Integer", ["__lshift__", "prims::shift_left"]>;
def Aten_BitwiseRightShiftOp : Aten_Binary<"bitwise_right_shift", "self >> other", Promoted, "Integer", ["__rshift__", "prims::shift_right_arithmetic"]>;
def Aten_EqOp : Aten_Binary<"eq", "self == other", AlwaysBool>;
def Aten_NeOp : Aten_Binary<"ne", "self != other", AlwaysBool, "Any", ["not_equal"]>;
def Aten_LtOp : Aten_Binary<"lt", "self < other", AlwaysBool, "Any", ["less"]>;
def Aten_LeOp : Aten_Binary<"le", "self <= other", AlwaysBool, "Any", ["less_equal"]>;
def Aten_GtOp : Aten_Binary<"gt", "self > other", AlwaysBool, "Any", ["greater"]>;
def Aten_GeOp : Aten_Binary<"ge", "self >= other", AlwaysBool, "Any", ["greater_equal"]>;

} // hasFormula
} // promotesOperands

foreach op = [
    Aten_AddOp, Aten_SubOp, Aten_MulOp, Aten_DivOp, Aten_FmodOp, Aten_PowOp, Aten_NegOp, Aten_AbsOp,
    Aten_FloorOp, Aten_CeilOp, Aten_TruncOp, Aten_RoundOp, Aten_BitwiseNotOp, Aten_SqrtOp,
    Aten_RsqrtOp, Aten_ExpOp, Aten_Exp2Op, Aten_Expm1Op, Aten_LogOp, Aten_Log2Op, Aten_Log10Op,
    Aten_Log1pOp, Aten_SinOp, Aten_CosOp, Aten_TanOp, Aten_AsinOp, Aten_AcosOp, Aten_AtanOp,
    Aten_SinhOp, Aten_CoshOp, Aten_TanhOp, Aten_AsinhOp, Aten_AcoshOp, Aten_AtanhOp, Aten_ErfOp,
    Aten_ErfcOp, Aten_Atan2Op, Aten_CopysignOp,
    Aten_EqOp, Aten_NeOp, Aten_LtOp, Aten_LeOp, Aten_GtOp, Aten_GeOp] in
  def op # InPlace : Aten_InPlaceOp<op>;

def Aten_BitwiseLeftShiftOpInPlace : Aten_InPlaceOp<Aten_BitwiseLeftShiftOp> { let aliases = ["__ilshift__"]; }
def Aten_BitwiseRightShiftOpInPlace : Aten_InPlaceOp<Aten_BitwiseRightShiftOp> { let aliases = ["__irshift__"]; }
def Aten_BitwiseAndInPlaceOp : Aten_InPlaceOp<Aten_BitwiseAndOp> { let aliases = ["__iand__"]; }
def Aten_BitwiseOrInPlaceOp : Aten_InPlaceOp<Aten_BitwiseOrOp> { let aliases = ["__ior__"]; }
def Aten_BitwiseXorInPlaceOp : Aten_InPlaceOp<Aten_BitwiseXorOp> { let aliases = ["__ixor__"]; }

def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_AcosOp, Aten_AsinOp, Aten_CoshOp,
    Aten_ExpOp, Aten_Expm1Op, Aten_Log10Op, Aten_Log1pOp, Aten_Log2Op, Aten_LogOp, Aten_PowOp,
    Aten_RsqrtOp, Aten_SinhOp, Aten_TanOp]>;
def : Autocast<"Promote", ["cuda", "xpu", "mps"], [Aten_Atan2Op]>;
