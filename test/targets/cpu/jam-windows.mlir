// RUN: atenc-opt %s --aten-cpu-pipeline --cpu-choose-vector-loops --cpu-jam-windows | FileCheck %s

!x = !aten.tensor<[1, 64, 46, 66], f32, "cpu">
!w = !aten.tensor<[64, 1, 3, 3], f32, "cpu">
!y = !aten.tensor<[1, 64, 44, 64], f32, "cpu">

// Four rows of results take six rows of the image: 18 loads and 9 of weights, in place of 72.
// CHECK: kernel.call(%arg0, %arg1) over (i0 < 64, i1 < 11, i2 < 64)
// CHECK-COUNT-27: kernel.load
// CHECK-NOT: kernel.load
// CHECK-COUNT-4: kernel.store
func.func @depthwise(%x: !x, %w: !w) -> !y {
  %none = aten.none
  %y = aten.conv2d %x, %w, %none {groups = 64} : !x, !w, !aten.none
  return %y : !y
}
