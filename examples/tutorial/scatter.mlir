!x = !aten.tensor<[1024], f32, "cuda">
!mask = !aten.tensor<[1024], bool, "cuda">
!scalar = !aten.tensor<[], f32, "cpu">

func.func @main(%x: !x, %mask: !mask, %source: !x, %scale: !scalar) -> !x {
  %scaled = aten.mul %source, %scale : !x, !scalar
  %result = aten.masked_scatter %x, %mask, %scaled : !x, !mask, !x
  return %result : !x
}
