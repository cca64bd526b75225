// Conversions between floats and their integer codes, and products of codes.

include "dialects/aten/AtenOp.td"

//===----------------------------------------------------------------------===//
// torchao's ops. Each block of `block_size` elements has a scale and a zero point.
//===----------------------------------------------------------------------===//

class Aten_BlockwiseOp<string mnemonic, string text, dag parameters, list<Rule> inference>
    : Aten_Op<mnemonic, parameters, inference> {
  let summary = text;
  let aliases = ["torchao::" # mnemonic];
}

defvar Aten_Blocks = (ins Tensor:$input, Sizes:$block_size, Tensor:$scale, MaybeTensor:$zero_point);
defvar Aten_OptionalCodeRange = (ins Maybe<Int>:$quant_min, Maybe<Int>:$quant_max);
def Aten_OnePerBlock : Rule<"expectOnePerBlock(input, block_size, {scale, zero_point})">;
class Aten_CodesFit<string dtype> : Rule<"codeRange(" # dtype # ", quant_min, quant_max)">;
class Aten_CodesAre<string dtype>
    : Rule<"require(input.dtype() == " # dtype # ", \"expects codes of \", " # dtype # ", \", but they are \", input.dtype())">;
def Aten_Quantizable : Rule<"expectQuantizable(input.dtype())">;

def Aten_QuantizeAffineOp : Aten_BlockwiseOp<"quantize_affine",
    "round(input / scale) + zero_point, clamped, with a scale and a zero point for each block",
    !con(Aten_Blocks, (ins DType:$output_dtype), Aten_OptionalCodeRange),
    [Aten_Quantizable, Aten_OnePerBlock, Aten_CodesFit<"output_dtype">, DTypeIs<"output_dtype">,
     Rule<"require(bool(zero_point), \"expects a zero point\")">]>;

def Aten_DequantizeAffineOp : Aten_BlockwiseOp<"dequantize_affine",
    "(input - zero_point) * scale, with a scale and a zero point for each block",
    !con(Aten_Blocks, (ins DType:$input_dtype), Aten_OptionalCodeRange,
         (ins Default<DType, "DType::F32">:$output_dtype)),
    [Aten_CodesAre<"input_dtype">, Aten_OnePerBlock, Aten_CodesFit<"input_dtype">,
     Rule<"expectQuantizable(output_dtype)">, DTypeIs<"output_dtype">]>;

def Aten_ChooseQparamsAffineOp : Aten_BlockwiseOp<"choose_qparams_affine",
    "For each block, the scale and the zero point that cover its values and 0",
    !con((ins Tensor:$input, String:$mapping_type, Sizes:$block_size, DType:$target_dtype), Aten_OptionalCodeRange,
         (ins Maybe<Float>:$eps, Maybe<DType>:$scale_dtype, Maybe<DType>:$zero_point_dtype,
              Default<Bool, "false">:$keepdim)),
    [Expect<"input", "Float">, Aten_CodesFit<"target_dtype">,
     Rule<"inferBlockParameters(result, mapping_type, block_size, scale_dtype, zero_point_dtype, keepdim)">]> {
  let results = (outs Aten_Value:$scale, Aten_Value:$zero_point);
}

//===----------------------------------------------------------------------===//
// PT2E's ops. ATen's own ops of these names make tensors of quantised dtypes.
//===----------------------------------------------------------------------===//

class Aten_DecomposedOp<string name, string text, dag parameters, list<Rule> inference>
    : Aten_Op<"decomposed_" # name, parameters, [Aten_CodesFit<"dtype">] # inference> {
  let summary = text;
  let aliases = ["quantized_decomposed::" # name];
}

defvar Aten_CodeRange = (ins Int:$quant_min, Int:$quant_max);
defvar Aten_Codes = !con(Aten_CodeRange, (ins DType:$dtype));
defvar Aten_PerTensor = !con((ins Tensor:$input, TensorOrScalar:$scale, TensorOrScalar:$zero_point), Aten_Codes);
defvar Aten_OutDType = (ins Default<DType, "DType::F32">:$out_dtype);
def Aten_OnePerTensor : Rule<"expectOnePerTensor({scale, zero_point})">;
def Aten_OnePerChannel : Rule<"expectOnePerChannel(input, axis, {scales, zero_points})">;

def Aten_QuantizePerTensorOp : Aten_DecomposedOp<"quantize_per_tensor", "round(input / scale) + zero_point, clamped",
    Aten_PerTensor, [Aten_Quantizable, Aten_OnePerTensor, DTypeIs<"dtype">]>;
def Aten_DequantizePerTensorOp : Aten_DecomposedOp<"dequantize_per_tensor", "(input - zero_point) * scale",
    !con(Aten_PerTensor, Aten_OutDType), [Aten_CodesAre<"dtype">, Aten_OnePerTensor, DTypeIs<"out_dtype">]>;

def Aten_QuantizePerChannelOp : Aten_DecomposedOp<"quantize_per_channel",
    "Quantises with a scale and a zero point for each position along `axis`",
    !con((ins Tensor:$input, Tensor:$scales, Tensor:$zero_points, Int:$axis), Aten_Codes),
    [Aten_Quantizable, Aten_OnePerChannel, DTypeIs<"dtype">]>;
def Aten_DequantizePerChannelOp : Aten_DecomposedOp<"dequantize_per_channel",
    "Dequantises with a scale and a zero point for each position along `axis`",
    !con((ins Tensor:$input, Tensor:$scales, MaybeTensor:$zero_points, Int:$axis), Aten_Codes, Aten_OutDType),
    [Aten_CodesAre<"dtype">, Aten_OnePerChannel, DTypeIs<"out_dtype">]>;

class Aten_ChoosingOp<string name, string text>
    : Aten_DecomposedOp<name, text, !con((ins Tensor:$input), Aten_CodeRange, (ins Float:$eps, DType:$dtype)),
          [Aten_Quantizable, Rule<"inferTensorParameters(result, quant_min, quant_max)">]> {
  let results = (outs Aten_Value:$scale, Aten_Value:$zero_point);
}

def Aten_ChooseQparamsOp : Aten_ChoosingOp<"choose_qparams", "The scale and the zero point that cover all values and 0">;
def Aten_ChooseQparamsSymmetricOp : Aten_ChoosingOp<"choose_qparams_symmetric",
    "The scale and the zero point that cover all values and their opposites">;

def Aten_OnePerToken : Rule<"expectOnePerToken(input, {scales, zero_points})">;
def Aten_OnePerGroup : Rule<"expectOnePerBlock(input, groupInRow(input, scales, group_size), {scales, zero_points})">;

def Aten_QuantizePerTokenOp : Aten_DecomposedOp<"quantize_per_token",
    "Quantises with a scale and a zero point for each row",
    !con((ins Tensor:$input, Tensor:$scales, Tensor:$zero_points), Aten_Codes),
    [Aten_Quantizable, Aten_OnePerToken, DTypeIs<"dtype">]>;
def Aten_DequantizePerTokenOp : Aten_DecomposedOp<"dequantize_per_token",
    "Dequantises with a scale and a zero point for each row",
    !con((ins Tensor:$input, Tensor:$scales, Tensor:$zero_points), Aten_Codes,
         (ins Default<DType, "DType::F32">:$output_dtype)),
    [Aten_OnePerToken, DTypeIs<"output_dtype">]>;

def Aten_QuantizePerGroupOp : Aten_DecomposedOp<"quantize_per_channel_group",
    "Quantises with a scale and a zero point for each `group_size` elements of a row",
    !con((ins Tensor:$input, Tensor:$scales, Tensor:$zero_points), Aten_Codes, (ins Default<Int, "128">:$group_size)),
    [Aten_Quantizable, Aten_OnePerGroup, DTypeIs<"dtype">]>;
def Aten_DequantizePerGroupOp : Aten_DecomposedOp<"dequantize_per_channel_group",
    "Dequantises with a scale and a zero point for each `group_size` elements of a row",
    !con((ins Tensor:$input, Tensor:$scales, MaybeTensor:$zero_points), Aten_Codes,
         (ins Default<Int, "128">:$group_size, Default<DType, "DType::F32">:$output_dtype)),
    [Aten_OnePerGroup, DTypeIs<"output_dtype">]>;

def Aten_ChooseQparamsPerTokenOp : Aten_Op<"decomposed_choose_qparams_per_token_asymmetric",
    (ins Tensor:$input, DType:$dtype), [Aten_Quantizable, Rule<"inferTokenParameters(result)">]> {
  let summary = "For each row, the scale and the zero point with which i8 covers its values and 0";
  let aliases = ["quantized_decomposed::choose_qparams_per_token_asymmetric",
                 "quantized_decomposed::_choose_qparams_per_token_asymmetric_impl"];
  let results = (outs Aten_Value:$scale, Aten_Value:$zero_point);
}

//===----------------------------------------------------------------------===//
// ATen's ops
//===----------------------------------------------------------------------===//

defvar Aten_Fakeable = [Expect<"self", "Float">,
    Rule<[{require(quant_min <= quant_max, "expects 'quant_min' to be at most 'quant_max'")}]>];

def Aten_FakeQuantizePerTensorOp : Aten_Op<"fake_quantize_per_tensor_affine",
    !con((ins Tensor:$self, TensorOrScalar:$scale, TensorOrScalar:$zero_point), Aten_CodeRange),
    Aten_Fakeable # [Aten_OnePerTensor]> {
  let summary = "Quantises and dequantises, with one scale and one zero point";
}

def Aten_FakeQuantizePerChannelOp : Aten_Op<"fake_quantize_per_channel_affine",
    !con((ins Tensor:$self, Tensor:$scale, Tensor:$zero_point, Int:$axis), Aten_CodeRange),
    Aten_Fakeable # [Rule<"expectOnePerChannel(self, axis, {scale, zero_point})">]> {
  let summary = "Quantises and dequantises, with a scale and a zero point for each position along `axis`";
}

def Aten_PrimFromFloat8Op : Aten_Op<"prim_from_float8", (ins Tensor:$self, String:$format),
    [Rule<"expectFloat8(self, format)">, DTypeIs<"DType::F32">]> {
  let summary = "The values of u8 that hold the bits of a `format` such as `float8_e4m3fn`";
}

def Aten_IntMmOp : Aten_Op<"_int_mm", (ins Tensor:$self, Tensor:$mat2), [Rule<"inferIntegerProduct(result, self, mat2)">]> {
  let summary = "The product of two matrices of bytes, summed in i32";
}

def Aten_WeightInt8PackMmOp : Aten_Op<"_weight_int8pack_mm", (ins Tensor:$self, Tensor:$mat2, Tensor:$scales),
    [Rule<"expectQuantizable(self.dtype()); inferScaledProduct(result, self, mat2, scales)">]> {
  let summary = "`linear`, with i8 weights and a scale for each of their rows";
}
