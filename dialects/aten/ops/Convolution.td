// Convolutions, and the ops that cut images into patches and sum patches into images.

include "dialects/aten/AtenOp.td"

defvar Operands = (ins Tensor:$input, Tensor:$weight, MaybeTensor:$bias);
defvar Zeros = Default<Sizes, "Shape{0}">;
defvar Ones = Default<Sizes, "Shape{1}">;
defvar Groups = Default<Size, "1">;

class Convolves<string windows>
    : ShapeIs<"convolutionShape(input, weight, bias, " # windows # ", groups)">;
class Spreads<string windows>
    : ShapeIs<"transposedShape(input, weight, bias, " # windows # ", output_padding, groups)">;
class KernelRank<int count> : Rule<"expectRank(weight, " # !add(count, 2) # ")">;
defvar Sliding = "kernelWindows(input, weight, stride, padding, dilation)";
defvar Spreading = "transposedWindows(input, weight, stride, padding, dilation)";

def Aten_PrimConvolutionOp : Aten_Op<"prim_convolution",
    (ins Tensor:$input, Tensor:$weight, Sizes:$stride, Sizes:$padding, Sizes:$dilation, Size:$groups,
         Sizes:$places),
    [Rule<"expectRank(input, weight.rank())">, DTypeIs<"opmathDType(input.dtype())">,
     ShapeIs<"convolutionShape(input, weight, {}, placedWindows(input, weight, stride, padding, dilation, places), groups)">]> {
  let summary = "A convolution with no bias, at `places` positions along each dimension; f16 and bf16 give f32";
  let description = [{
    `padding` goes before each dimension, and zeros follow it as far as the last window reaches.
  }];
  let role = "roleOfConvolution(op)";
  let routine = "convolution";
}

def Aten_ConvolutionOp : Aten_Op<"convolution",
    !con(Operands, (ins Sizes:$stride, Sizes:$padding, Sizes:$dilation, Bool:$transposed,
                        Sizes:$output_padding, Size:$groups)),
    [Rule<"expectRank(input, weight.rank())">,
     Rule<"if (transposed) " # Spreads<Spreading>.body # "; else " # Convolves<Sliding>.body>]> {
  let summary = "A convolution of a batch over any number of dimensions, or its transpose";
}

def Aten_TunedConvolutionOp : Aten_Op<"_convolution",
    !con(Aten_ConvolutionOp.arguments, (ins Maybe<Bool>:$benchmark, Maybe<Bool>:$deterministic,
                                            Maybe<Bool>:$cudnn_enabled, Maybe<Bool>:$allow_tf32)),
    Aten_ConvolutionOp.rules> {
  let summary = "`convolution`, with settings for cuDNN that change nothing here";
}

def Aten_ConvolutionBackwardOp : Aten_Op<"convolution_backward",
    (ins Tensor:$grad_output, Tensor:$input, Tensor:$weight, Maybe<Sizes>:$bias_sizes, Sizes:$stride,
         Sizes:$padding, Sizes:$dilation, Bool:$transposed, Sizes:$output_padding, Size:$groups,
         Bools:$output_mask),
    [Expect<"input", "Float">, SameDType<["grad_output", "input"]>, Rule<"Expr bias">] # Aten_ConvolutionOp.rules #
    [Rule<[{require(sameShape(grad_output.shape(), result.shape), "expects ", grad_output, " to have shape ",
                    result.shape, ", but it has ", grad_output.shape());
      Meta biases = result.with(Shape{result.shape[1]});
      result.shape = input.shape();
      result.all = {result, weight.meta(), biases};}]>]> {
  let summary = "The gradients of the input, the weight and the bias of `convolution`";
  let results = (outs Aten_Value:$grad_input, Aten_Value:$grad_weight, Aten_Value:$grad_bias);
}

foreach count = 1...3 in {

def Aten_Conv # count # dOp : Aten_Op<"conv" # count # "d",
    !con(Operands, (ins Ones:$stride, Zeros:$padding, Ones:$dilation, Groups:$groups)),
    [KernelRank<count>, Convolves<Sliding>]> {
  let summary = "A " # count # "-d convolution";
  let formula = "Conv";
}

def Aten_Conv # count # dPaddingOp : Aten_Op<"conv" # count # "d.padding",
    !con(Operands, (ins Ones:$stride, Default<String, [{"valid"}]>:$padding, Ones:$dilation, Groups:$groups)),
    [KernelRank<count>, Convolves<Sliding>]> {
  let summary = "A " # count # "-d convolution with 'valid' or 'same' padding";
  let formula = "ConvPadding";
}

def Aten_ConvTranspose # count # dOp : Aten_Op<"conv_transpose" # count # "d",
    !con(Operands, (ins Ones:$stride, Zeros:$padding, Zeros:$output_padding, Groups:$groups, Ones:$dilation)),
    [KernelRank<count>, Spreads<Spreading>]> {
  let summary = "The transpose of a " # count # "-d convolution";
  let formula = "ConvTranspose";
}

} // count

defvar Patches = (ins Sizes:$kernel_size, Sizes:$dilation, Sizes:$padding, Sizes:$stride);

def Aten_Im2colOp : Aten_Op<"im2col", !con((ins Tensor:$self), Patches),
    [ShapeIs<"columnsShape(self, makeWindows(2, kernel_size, stride, padding, dilation))">]> {
  let summary = "Each patch of an image as a column";
}

def Aten_Col2imOp : Aten_Op<"col2im", !con((ins Tensor:$self, Sizes:$output_size), Patches),
    [ShapeIs<"imageShape(self, output_size, makeWindows(2, kernel_size, stride, padding, dilation))">]> {
  let summary = "The image that is the sum of the patches in the columns";
}

def : Autocast<"Lower", ["cpu", "cuda", "xpu", "mps"], [Aten_Conv1dOp, Aten_Conv1dPaddingOp,
    Aten_Conv2dOp, Aten_Conv2dPaddingOp, Aten_Conv3dOp, Aten_Conv3dPaddingOp,
    Aten_ConvTranspose1dOp, Aten_ConvTranspose2dOp, Aten_ConvTranspose3dOp]>;
def : Autocast<"Lower", ["cuda", "xpu", "mps"], [Aten_ConvolutionOp]>;
