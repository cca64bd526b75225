// RUN: env ATENC_CPU=x86-64-v3 atenc-opt %s --aten-cpu-pipeline --cpu-pack-weights | atenc-opt | FileCheck %s

// 40 columns are three panels of 16, and the weight in its old layout is gone.
// CHECK-NOT: key = "w"
// CHECK:     aten.weight {{.*}}key = "w packed {{.*}}size = [1, 3, 24, 16]
// CHECK:     kernel.contract {{.*}} {cpu.packed = #cpu.packed<columns = "i1">}

!x = !aten.tensor<[4, 24], f32, "cpu">
!weight = !aten.tensor<[40, 24], f32, "cpu">
!y = !aten.tensor<[4, 40], f32, "cpu">

func.func @main(%x: !x) -> !y {
  %weight = aten.weight {key = "w", size = [40, 24], dtype = "f32", device = "cpu"}
  %none = aten.none
  %y = aten.linear %x, %weight, %none : !x, !weight, !aten.none
  return %y : !y
}
