// The maxima and the means of windows of an image.

include "dialects/aten/AtenOp.td"

defvar Sliding = (ins Tensor:$self, Sizes:$kernel_size, Default<Sizes, "Shape{}">:$stride,
                      Default<Sizes, "Shape{0}">:$padding);
defvar CeilMode = Default<Bool, "false">;

class Pools<int count, string dilation>
    : ShapeIs<"pooledShape(self, poolingWindows(self, " # count # ", kernel_size, stride, padding, " #
              dilation # ", ceil_mode))">;
class Adapts<int count> : ShapeIs<"adaptedShape(self, " # count # ", output_size)">;
def WithIndices : Rule<"result.all = {result, result.with(DType::I64)}">;

// An op that has a form for each number of spatial dimensions, which its formula gets as `count`.
class Aten_PoolingOp<string mnemonic, string name, int count, dag parameters, list<Rule> inference>
    : Aten_Op<mnemonic, parameters, inference> {
  let formula = name # "<" # count # ">";
}

class Aten_MaxPoolingOp<string mnemonic, string name, int count, list<Rule> more = []>
    : Aten_PoolingOp<mnemonic, name, count,
          !con(Sliding, (ins Default<Sizes, "Shape{1}">:$dilation, CeilMode:$ceil_mode)),
          [Expect<"self", "NotBool">, Pools<count, "dilation">] # more>;

foreach count = 1...3 in {

def Aten_MaxPool # count # dOp : Aten_MaxPoolingOp<"max_pool" # count # "d", "MaxPool", count,
    !if(!eq(count, 1), [Expect<"self", "Float">], []<Rule>)> {
  let summary = "The largest element of each " # count # "-d window";
}

def Aten_MaxPool # count # dWithIndicesOp
    : Aten_MaxPoolingOp<"max_pool" # count # "d_with_indices", "MaxPoolWithIndices", count, [WithIndices]> {
  let summary = "The largest element of each " # count # "-d window, and its position in the channel";
  let results = (outs Aten_Value:$output, Aten_Value:$indices);
}

def Aten_AvgPool # count # dOp : Aten_PoolingOp<"avg_pool" # count # "d", "AvgPool", count,
    !con(Sliding, (ins CeilMode:$ceil_mode, Default<Bool, "true">:$count_include_pad,
                       Maybe<Int>:$divisor_override)),
    [Rule<"expectAverageable(self, divisor_override)">, Pools<count, "{1}">]> {
  let summary = "The mean of each " # count # "-d window";
}

def Aten_AdaptiveAvgPool # count # dOp : Aten_Op<"adaptive_avg_pool" # count # "d",
    (ins Tensor:$self, Sizes:$output_size), [Adapts<count>]> {
  let summary = "The means of as many " # count # "-d windows as `output_size` asks for";
  let aliases = !if(!eq(count, 1), []<string>, ["_adaptive_avg_pool" # count # "d"]);
  let formula = "AdaptiveAvgPool";
}

def Aten_AdaptiveMaxPool # count # dOp : Aten_Op<"adaptive_max_pool" # count # "d",
    (ins Tensor:$self, Sizes:$output_size), [Adapts<count>, WithIndices]> {
  let summary = "The maxima of as many " # count # "-d windows as `output_size` asks for, and their positions";
  let results = (outs Aten_Value:$output, Aten_Value:$indices);
  let formula = "AdaptiveMaxPool";
}

} // count

foreach count = 2...3 in
  def Aten_FractionalMaxPool # count # dOp : Aten_Op<"fractional_max_pool" # count # "d",
      (ins Tensor:$self, Sizes:$kernel_size, Sizes:$output_size, Tensor:$random_samples),
      [Expect<"self", "Float">, SameDType<["self", "random_samples"]>, Adapts<count>,
       Rule<"expectFractions(self, kernel_size, output_size, random_samples)">, WithIndices]> {
    let summary = "The maxima of " # count # "-d windows that `random_samples` space unevenly, and their positions";
    let results = (outs Aten_Value:$output, Aten_Value:$indices);
    let formula = "FractionalMaxPool";
  }

foreach count = 2...3 in
def Aten_MaxUnpool # count # dOp : Aten_Op<"max_unpool" # count # "d",
    (ins Tensor:$self, Tensor:$indices, Sizes:$output_size, Maybe<Sizes>:$stride, Maybe<Sizes>:$padding),
    [ShapeIs<"unpooledShape(self, indices, " # count # ", output_size)">]> {
  let summary = "Zeros, with each element at the position in its channel that `indices` gives";
  let formula = "MaxUnpool";
}

def : Autocast<"Float32", ["cpu"], [Aten_AdaptiveAvgPool3dOp, Aten_AdaptiveMaxPool3dOp,
    Aten_AvgPool3dOp, Aten_MaxPool3dOp, Aten_MaxUnpool2dOp, Aten_MaxUnpool3dOp]>;
