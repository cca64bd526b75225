// Ops that read an image between its elements.

include "dialects/aten/AtenOp.td"

defvar AlignCorners = Default<Bool, "false">;

// Each has an overload that is given the size, and a `.vec` one that may be given factors instead.
multiclass Aten_Upsample<string mnemonic, int count, string filter> {
  let summary = "Resizes a " # count # "-d image" in {
  def Op : Aten_Op<mnemonic,
      (ins Tensor:$self, Sizes:$output_size, AlignCorners:$align_corners, Maybe<Float>:$scales,
           Maybe<Float>:$scales_d, Maybe<Float>:$scales_h, Maybe<Float>:$scales_w),
      [ShapeIs<"resizedShape(self, " # count # ", output_size, std::nullopt)">]> {
    let formula = "Upsample<" # filter # ">";
  }
  def VecOp : Aten_Op<mnemonic # ".vec",
      (ins Tensor:$input, Maybe<Sizes>:$output_size, AlignCorners:$align_corners, Maybe<Floats>:$scale_factors),
      [ShapeIs<"resizedShape(input, " # count # ", output_size, scale_factors)">]> {
    let formula = "UpsampleVec<" # filter # ">";
  }
  }
}

foreach count = 1...3 in {
defm Aten_UpsampleNearest # count # d : Aten_Upsample<"upsample_nearest" # count # "d", count, "Nearest">;
defm Aten_UpsampleNearestExact # count # d
    : Aten_Upsample<"_upsample_nearest_exact" # count # "d", count, "NearestExact">;
}
defm Aten_UpsampleLinear1d : Aten_Upsample<"upsample_linear1d", 1, "Linear">;
defm Aten_UpsampleBilinear2d : Aten_Upsample<"upsample_bilinear2d", 2, "Linear">;
defm Aten_UpsampleTrilinear3d : Aten_Upsample<"upsample_trilinear3d", 3, "Linear">;
defm Aten_UpsampleBicubic2d : Aten_Upsample<"upsample_bicubic2d", 2, "Cubic">;
defm Aten_UpsampleBilinear2dAa : Aten_Upsample<"_upsample_bilinear2d_aa", 2, "AntialiasedLinear">;
defm Aten_UpsampleBicubic2dAa : Aten_Upsample<"_upsample_bicubic2d_aa", 2, "AntialiasedCubic">;

def Aten_GridSamplerOp : Aten_Op<"grid_sampler",
    (ins Tensor:$input, Tensor:$grid, Int:$interpolation_mode, Int:$padding_mode, Bool:$align_corners),
    [Expect<"input", "Float">, SameDType<["input", "grid"]>,
     ShapeIs<"sampledShape(input, grid, interpolation_mode, padding_mode)">]> {
  let summary = "An image at the points of a grid, whose coordinates run from -1 to 1";
  let aliases = ["grid_sampler_2d", "grid_sampler_3d"];
}

def Aten_AffineGridOp : Aten_Op<"affine_grid_generator", (ins Tensor:$theta, Sizes:$size, Bool:$align_corners),
    [Expect<"theta", "Float">, ShapeIs<"affineGridShape(theta, size)">]> {
  let summary = "The grid with which `grid_sampler` applies an affine map";
}

def : Autocast<"Float32", ["cpu"], [Aten_GridSamplerOp]>;
def : Autocast<"Float32", ["cuda", "xpu"], [Aten_UpsampleBicubic2dAaOp,
    Aten_UpsampleBicubic2dAaVecOp, Aten_UpsampleBicubic2dOp, Aten_UpsampleBicubic2dVecOp,
    Aten_UpsampleBilinear2dAaOp, Aten_UpsampleBilinear2dAaVecOp, Aten_UpsampleBilinear2dOp,
    Aten_UpsampleBilinear2dVecOp, Aten_UpsampleLinear1dOp, Aten_UpsampleLinear1dVecOp,
    Aten_UpsampleNearest1dOp, Aten_UpsampleNearest1dVecOp, Aten_UpsampleNearest2dOp,
    Aten_UpsampleNearest2dVecOp, Aten_UpsampleNearest3dOp, Aten_UpsampleNearest3dVecOp,
    Aten_UpsampleNearestExact1dOp, Aten_UpsampleNearestExact1dVecOp, Aten_UpsampleNearestExact2dOp,
    Aten_UpsampleNearestExact2dVecOp, Aten_UpsampleNearestExact3dOp,
    Aten_UpsampleNearestExact3dVecOp, Aten_UpsampleTrilinear3dOp, Aten_UpsampleTrilinear3dVecOp]>;
def : Autocast<"Promote", ["cuda", "xpu", "mps"], [Aten_GridSamplerOp]>;
