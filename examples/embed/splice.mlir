// x.masked_scatter(mask, source), for vectors of any length.

#n = #aten.int<symbol "n" min 1 max 1000000>
#m = #aten.int<symbol "m" min 1 max 1000000>
!x = !aten.tensor<[#n], f32, "cpu">
!mask = !aten.tensor<[#n], bool, "cpu">
!source = !aten.tensor<[#m], f32, "cpu">

func.func @splice(%x: !x, %mask: !mask, %source: !source) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !source
  return %result : !x
}
