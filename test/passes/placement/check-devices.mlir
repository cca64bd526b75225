// RUN: atenc-opt %s --aten-check-devices --verify-diagnostics
// RUN: atenc-opt %s --aten-hoist-cpu-scalars --aten-check-devices

!x = !aten.tensor<[8], f32, "hpu">
!mask = !aten.tensor<[8], bool, "hpu">
!scalar = !aten.tensor<[], f32, "cpu">

func.func @scalar_left_on_the_cpu(%x: !x, %mask: !mask, %value: !scalar) -> !x {
  // expected-error @below {{'value' must be on the same device as 'self', which is on hpu}}
  %filled = aten.masked_fill %x, %mask, %value : !x, !mask, !scalar
  return %filled : !x
}
