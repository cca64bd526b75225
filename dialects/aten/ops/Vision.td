// torchvision's ops for detectors.

include "dialects/aten/AtenOp.td"

class Aten_VisionOp<string mnemonic, string text, dag parameters, list<Rule> rules>
    : Aten_Op<mnemonic, parameters, rules> {
  let summary = text;
  let aliases = ["torchvision::" # mnemonic];
}

def Aten_PrimSuppressOp : Aten_Op<"prim_suppress", (ins Tensor:$boxes, Float:$threshold),
    [Rule<[{expectBoxes(boxes, 4);
       require(opmathDType(boxes.dtype()) == boxes.dtype(), "expects f32 or f64, but has ", boxes.dtype())}]>,
     ShapeIs<"{boxes.size(0)}">, DTypeIs<"DType::Bool">]>, HasRole<"Host"> {
  let summary = "Whether each box is kept: none kept before it overlaps it by more than `threshold` of their union";
  let routine = "suppress";
  let hasFormula = 0;
}

def Aten_NmsOp : Aten_VisionOp<"nms", "The boxes that no better kept one overlaps too much, from the best down",
    (ins Tensor:$dets, Tensor:$scores, Float:$iou_threshold),
    [Rule<[{expectBoxes(dets, 4);
       require(sameShape(scores.shape(), {dets.size(0)}), "expects a score for each of ", dets.size(0),
               " boxes, but has shape ", scores.shape())}]>,
     SameDType<["dets", "scores"]>, ShapeIs<"{dataDependentSize()}">, DTypeIs<"DType::I64">]>;

defvar Regions = (ins Tensor:$rois, Float:$spatial_scale, Size:$pooled_height, Size:$pooled_width);
defvar Sampling = (ins Int:$sampling_ratio, Bool:$aligned);

def Aten_RoiAlignOp : Aten_VisionOp<"roi_align", "The mean of bilinear samples in each cell of each region",
    !con((ins Tensor:$input), Regions, Sampling),
    [Rule<"expectRank(input, 4); expectBoxes(rois, 5)">, SameDType<["input", "rois"]>,
     ShapeIs<"{rois.size(0), input.size(1), pooled_height, pooled_width}">]>;
def Aten_RoiAlignBackwardOp : Aten_VisionOp<"_roi_align_backward", "The gradient of `roi_align`",
    !con((ins Tensor:$grad), Regions, (ins Size:$batch_size, Size:$channels, Size:$height, Size:$width), Sampling),
    [Expect<"grad", "Float">, ShapeIs<"{batch_size, channels, height, width}">]>;

defvar Deformation = (ins Tensor:$input, Tensor:$weight, Tensor:$offset, Tensor:$mask, Tensor:$bias,
    Size:$stride_h, Size:$stride_w, Size:$pad_h, Size:$pad_w, Size:$dilation_h, Size:$dilation_w, Size:$groups,
    Size:$offset_groups, Bool:$use_mask);

def Aten_DeformConvOp : Aten_VisionOp<"deform_conv2d", "A convolution whose taps are moved by `offset` and scaled by `mask`",
    Deformation,
    [ShapeIs<[{deformedShape(input, weight, offset, use_mask ? mask : Expr(), bias, {stride_h, stride_w}, {pad_h, pad_w},
                             {dilation_h, dilation_w}, groups, offset_groups)}]>]>;

let results = (outs Variadic<Aten_Value>:$result) in
def Aten_DeformConvBackwardOp : Aten_VisionOp<"_deform_conv2d_backward", "The gradients of the tensors of `deform_conv2d`",
    !con((ins Tensor:$grad), Deformation),
    [Rule<"give(result, {input.meta(), weight.meta(), offset.meta(), mask.meta(), bias.meta()})">]>;

def : Autocast<"Float32", ["cpu", "cuda"], [Aten_NmsOp]>;
