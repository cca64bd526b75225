// RUN: atenc-opt %s --aten-decompose --aten-fuse --cpu-interleave-rows=cpu=x86-64-v3 | atenc-opt \
// RUN:   | FileCheck %s

// A copy stores the 64 rows as 11 tiles of 6, which the matmul then reads.
// CHECK: %[[TILES:.+]] = kernel.call(%arg0) {{.*}}#cpu.row_tiles<loops = 1, rows = 6>{{.*}} -> !aten.tensor<[4224], f32
// CHECK: kernel.call({{.*}}%[[TILES]])
// CHECK:   kernel.contract {{.*}}#cpu.interleaved<rows = "i0">

!x = !aten.tensor<[64, 64], f32, "cpu">
!weight = !aten.tensor<[512, 64], f32, "cpu">
!y = !aten.tensor<[64, 512], f32, "cpu">

func.func @main(%x: !x, %weight: !weight) -> !y {
  %none = aten.none
  %y = aten.linear %x, %weight, %none : !x, !weight, !aten.none
  return %y : !y
}
