// The relatives of the error function that are not primitives.

include "dialects/aten/AtenOp.td"

def Aten_ErfinvOp : Aten_FunctionOp<"erfinv", "The inverse of `erf`", ["special_erfinv", "prims::erf_inv"]>;
def Aten_NdtriOp : Aten_FunctionOp<"special_ndtri", "The quantile of the standard normal distribution", ["prims::ndtri"]>;
def Aten_NdtrOp : Aten_FunctionOp<"special_ndtr", "The standard normal distribution function">;
def Aten_LogNdtrOp : Aten_FunctionOp<"special_log_ndtr", "log(special_ndtr(self))">;
def Aten_ErfcxOp : Aten_FunctionOp<"special_erfcx", "e ** (self * self) * erfc(self)", ["prims::erfcx"]>;

def Aten_ErfinvInPlaceOp : Aten_InPlaceOp<Aten_ErfinvOp>;

def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_ErfinvOp]>;
