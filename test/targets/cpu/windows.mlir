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
!square = !aten.tensor<[64, 64], f32, "cpu">

// Each part is computed straight into its slice.
// CHECK-LABEL: @concatenation
// CHECK: [[MEMORY:%.*]] = kernel.call() over (i0 < 0)
// CHECK: [[FIRST:%.*]] = kernel.call(%arg0) into [[MEMORY]] {{.*}} over (i0 < 256, i1 < 64)
// CHECK-NOT: arith.select
// CHECK: kernel.call(%arg1, %arg2) into [[FIRST]] {{.*}} over (i0 < 256, i1 < 64)
// CHECK-NOT: kernel.call
// CHECK: kernel.contract
// CHECK-NOT: kernel.call
func.func @concatenation(%a: !half, %b: !half, %w: !square) -> !aten.tensor<[256, 128], f32, "cpu"> {
  %product = aten.mm %b, %w : !half, !square
  %y = aten.cat %a, %product {dim = 1} : !half, !half
  return %y : !aten.tensor<[256, 128], f32, "cpu">
}

// CHECK-LABEL: @padding
// CHECK: [[INSIDE:%.*]] = kernel.call(%arg0) over (i0 < 256, i1 < 64)
// CHECK-NOT: arith.select
// CHECK: kernel.call() into [[INSIDE]] {{.*}} over (i0 < 256, i1 < 3)
func.func @padding(%x: !half) -> !aten.tensor<[256, 67], f32, "cpu"> {
  %zero = aten.number {value = 0.0}
  %y = aten.constant_pad_nd %x, %zero {pad = [0, 3]} : !half, !aten.number<f64>
  return %y : !aten.tensor<[256, 67], f32, "cpu">
}

!deep = !aten.tensor<[1, 32, 8, 8], f32, "cpu">
!many = !aten.tensor<[32, 32, 3, 3], f32, "cpu">

// The second reads the first one's result as it is.
// CHECK-LABEL: @winograd
// CHECK: [[FIRST:%.*]] = kernel.library_call #kernel.convolution<padding = [1, 1]>
// CHECK: [[ACTIVE:%.*]] = kernel.call([[FIRST]]) over (i0 < 2048)
// CHECK: kernel.library_call #kernel.convolution<padding = [1, 1]>([[ACTIVE]],
func.func @winograd(%x: !deep, %w: !many) -> !deep {
  %none = aten.none
  %first = aten.conv2d %x, %w, %none {padding = [1, 1]} : !deep, !many, !aten.none
  %active = aten.relu %first : !deep
  %second = aten.conv2d %active, %w, %none {padding = [1, 1]} : !deep, !many, !aten.none
  return %second : !deep
}
