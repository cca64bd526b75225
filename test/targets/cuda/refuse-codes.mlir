// RUN: not atenc compile %s --target cuda -o %t.atenc 2>&1 | FileCheck %s
// RUN: not atenc compile %s --target hpu-sim -o %t.atenc 2>&1 | FileCheck %s --check-prefix=HPU

!x = !aten.tensor<[8, 64], i8, "cpu">
!codes = !aten.tensor<[64, 16], i8, "cpu">
!scales = !aten.tensor<[2, 16], f32, "cpu">
!y = !aten.tensor<[8, 16], f32, "cpu">

// CHECK: refuse-codes.mlir:[[@LINE+4]]: {{.*}}unsupported{{.*}} a product with codes on the GPU
// HPU: refuse-codes.mlir:[[@LINE+3]]: {{.*}}unsupported{{.*}} a product with codes on the HPU
func.func @main(%x: !x, %codes: !codes, %scales: !scales) -> !y {
  %none = aten.none
  %y = aten.prim_quantized_matmul %x, %codes, %scales, %none {bits = 8, min = -128, max = 127} : !x, !codes, !scales, !aten.none
  return %y : !y
}
