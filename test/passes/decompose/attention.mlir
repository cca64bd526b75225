// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!q = !aten.tensor<[1, 8, #s0, 16], f32, "cpu">
!kv = !aten.tensor<[1, 2, #s0, 16], f32, "cpu">
!result = !aten.tensor<[1, 8, #s0, 16], f32, "cpu">

// CHECK-LABEL: func @shared_heads_are_views_and_the_scores_are_scaled(
// CHECK:         aten.expand {{.*}} -> !aten.tensor<[1, 2, 4, #s0, 16], f32, "cpu">
// CHECK:         %[[SCORES:.+]] = aten.prim_matmul %arg0
// CHECK:         aten.mul %[[SCORES]]
// CHECK:         aten.prim_matmul
func.func @shared_heads_are_views_and_the_scores_are_scaled(%q: !q, %kv: !kv) -> !result {
  %none = aten.none
  %result = aten.scaled_dot_product_attention %q, %kv, %kv, %none {enable_gqa = true, is_causal = true} : !q, !kv, !kv, !aten.none
  return %result : !result
}

// -----

!q = !aten.tensor<[8, 5, 16], f32, "cpu">
!kv = !aten.tensor<[3, 5, 16], f32, "cpu">

func.func @heads_must_divide(%q: !q, %kv: !kv) {
  %none = aten.none
  // expected-error @below {{cannot share the 3 heads of 'key' among the 8 of 'query'}}
  %result = aten.scaled_dot_product_attention %q, %kv, %kv, %none {enable_gqa = true} : !q, !kv, !kv, !aten.none
  return
}

// -----

!x = !aten.tensor<[5, 16], f32, "cpu">

// CHECK-LABEL: func @dropout_is_not_ignored
// CHECK: aten.prim_random_key
func.func @dropout_is_not_ignored(%x: !x) {
  %none = aten.none
  %result = aten.scaled_dot_product_attention %x, %x, %x, %none {dropout_p = 0.1} : !x, !x, !x, !aten.none
  return
}
