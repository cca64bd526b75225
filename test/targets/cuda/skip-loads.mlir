// RUN: atenc-opt %s --aten-cuda-pipeline --cuda-skip-loads | FileCheck %s

// `source` is read only where the mask is set.
// CHECK: %[[MASK:.+]] = kernel.load {{.*}} : <i1, 64>
// CHECK: %[[NEEDED:.+]] = arith.andi %{{.*}}, %[[MASK]] : i1
// CHECK: kernel.load {{.*}} if %[[NEEDED]] : <f32, 64>

!x = !aten.tensor<[64], f32, "cuda">
!mask = !aten.tensor<[64], bool, "cuda">

func.func @main(%x: !x, %mask: !mask, %source: !x) -> !x {
  %y = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
  return %y : !x
}
