// RUN: atenc-opt %s --aten-cpu-pipeline | FileCheck %s

!image = !aten.tensor<[1, 16, 8, 8], f32, "cpu">
!filters = !aten.tensor<[16, 16, 3, 3], f32, "cpu">

// The padded image is stored, and not its patches.
// CHECK-LABEL: @convolution
// CHECK: -> !aten.tensor<[1600], f32, "cpu">
// CHECK: kernel.contract {{.*}}#cpu.windowed<rows = "i{{[01]}}", run = 48>
func.func @convolution(%x: !image, %w: !filters) -> !image {
  %none = aten.none
  %y = aten.conv2d %x, %w, %none {padding = [1, 1]} : !image, !filters, !aten.none
  return %y : !image
}

!half = !aten.tensor<[256, 64], f32, "cpu">

// CHECK-LABEL: @concatenation
// CHECK: [[FIRST:%.*]] = kernel.call(%arg0) over (i0 < 256, i1 < 64)
// CHECK-NOT: arith.select
// CHECK: kernel.call(%arg1) into [[FIRST]] {{.*}} over (i0 < 256, i1 < 64)
// CHECK-NOT: arith.select
func.func @concatenation(%a: !half, %b: !half) -> !aten.tensor<[256, 128], f32, "cpu"> {
  %y = aten.cat %a, %b {dim = 1} : !half, !half
  return %y : !aten.tensor<[256, 128], f32, "cpu">
}
