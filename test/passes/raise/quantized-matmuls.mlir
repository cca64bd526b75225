// RUN: atenc-opt %s --aten-functionalize --aten-decompose --aten-raise-quantized-matmuls \
// RUN:   | FileCheck %s --check-prefixes=CHECK,BYTES
// RUN: atenc-opt %s --aten-functionalize --aten-decompose \
// RUN:   --aten-raise-quantized-matmuls=largest-byte-factor=32 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,WORDS
// RUN: atenc-opt %s --aten-cpu-pipeline | atenc-opt | FileCheck %s --check-prefix=KERNEL

!a = !aten.tensor<[4, 64], i8, "cpu">
!x = !aten.tensor<[4, 64], f32, "cpu">
!q = !aten.tensor<[16, 64], i8, "cpu">
!w = !aten.tensor<[16, 64], f32, "cpu">
!s = !aten.tensor<[16, 2], f32, "cpu">
!r = !aten.tensor<[4], f32, "cpu">
!y = !aten.tensor<[4, 16], f32, "cpu">

// CHECK-LABEL: @weights_only
// CHECK: aten.prim_quantized_matmul {{.*}} : !aten.tensor<[4, 64], f32, "cpu">, !aten.tensor<[64, 16], i8, "cpu">, !aten.tensor<[2, 16], f32
// KERNEL-LABEL: @weights_only
// KERNEL: kernel.contract {{.*}} times {{.*}}#kernel.encoding<bits = 8, min = -128, max = 127, group = 32>
func.func @weights_only(%x: !x, %q: !q, %s: !s) -> !y {
  %none = aten.none
  %w = aten.dequantize_affine %q, %s, %none {block_size = [1, 32], input_dtype = "i8"} : !q, !s, !aten.none
  %y = aten.linear %x, %w, %none : !x, !w, !aten.none
  return %y : !y
}

// CHECK-LABEL: @both
// BYTES: aten.prim_quantized_matmul {{.*}} : !aten.tensor<[4, 64], u8
// WORDS: aten.prim_quantized_matmul {{.*}} : !aten.tensor<[4, 64], i16
// CHECK-NOT: aten.prim_matmul
func.func @both(%a: !a, %r: !r, %q: !q, %s: !s) -> !y {
  %none = aten.none
  %x = aten.dequantize_affine %a, %r, %none {block_size = [1, 64], input_dtype = "i8"} : !a, !r, !aten.none
  %w = aten.dequantize_affine %q, %s, %none {block_size = [1, 32], input_dtype = "i8"} : !q, !s, !aten.none
  %y = aten.linear %x, %w, %none : !x, !w, !aten.none
  return %y : !y
}
