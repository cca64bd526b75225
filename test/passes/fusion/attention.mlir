// RUN: atenc-opt %s --aten-decompose=keep=attention --aten-fuse --split-input-file | FileCheck %s

!rows = !aten.tensor<[1, 5, 4, 8], f32, "cpu">
!heads = !aten.tensor<[1, 4, 5, 8], f32, "cpu">
!shared = !aten.tensor<[1, 2, 1, 7, 8], f32, "cpu">
!repeated = !aten.tensor<[1, 4, 7, 8], f32, "cpu">

// CHECK-LABEL: func @reads_through_transposes_and_repeated_heads(
// CHECK-SAME:    %[[QUERY:[^:]+]]: {{.*}}, %[[KEY:[^:]+]]:
// CHECK-NOT:     kernel.call
// CHECK:         kernel.library_call #kernel.attention<
// CHECK-SAME:      extents = [1, 2, 2, 5, 7, 8, 8]
// CHECK-SAME:      layouts = [0, 0, 16, 8, 32, 0, 0, 56, 0, 8, 0, 0, 56, 0, 8]
// CHECK-SAME:      >(%[[QUERY]], %[[KEY]], %[[KEY]])
func.func @reads_through_transposes_and_repeated_heads(%rows: !rows, %shared: !shared) -> !heads {
  %query = aten.permute %rows {dims = [0, 2, 1, 3]} : !rows
  %wide = aten.expand %shared {size = [1, 2, 2, 7, 8]} : !shared
  %key = aten.reshape %wide {shape = [1, 4, 7, 8]} : !aten.tensor<[1, 2, 2, 7, 8], f32, "cpu">
  %none = aten.none
  %result = aten.scaled_dot_product_attention %query, %key, %key, %none
      : !heads, !repeated, !repeated, !aten.none
  return %result : !heads
}

// -----

!heads = !aten.tensor<[1, 4, 5, 8], f64, "cpu">

// CHECK-LABEL: func @f64_is_decomposed(
// CHECK-NOT:     kernel.attention
// CHECK:         kernel.contract
func.func @f64_is_decomposed(%x: !heads) -> !heads {
  %none = aten.none
  %result = aten.scaled_dot_product_attention %x, %x, %x, %none : !heads, !heads, !heads, !aten.none
  return %result : !heads
}
