// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!q = !aten.tensor<[2, #s0, 4, 16], f32, "cpu">
!k = !aten.tensor<[2, 7, 4, 16], f32, "cpu">
!result = !aten.tensor<[2, 4, #s0, 7], f32, "cpu">

// CHECK-LABEL: func @attention_scores_are_one_matmul(
// CHECK:         aten.prim_matmul {{.*}} : !aten.tensor<[2, 4, #s0, 16], f32, "cpu">, !aten.tensor<[2, 4, 16, 7], f32, "cpu">
// CHECK-NOT:     aten.prim_reduce
func.func @attention_scores_are_one_matmul(%q: !q, %k: !k) -> !result {
  %result = aten.einsum %q, %k {equation = "bqhd,bkhd->bhqk"} : !q, !k
  return %result : !result
}

// -----

!x = !aten.tensor<[2, 3, 4], f32, "cpu">

func.func @subscripts_must_cover_the_operand(%x: !x) {
  // expected-error @below {{cannot apply the subscripts 'ij' to shape [2, 3, 4]}}
  %result = aten.einsum %x {equation = "ij->i"} : !x
  return
}

// -----

!x = !aten.tensor<[2, 3], f32, "cpu">

func.func @result_has_no_new_subscript(%x: !x) {
  // expected-error @below {{to appear in an operand}}
  %result = aten.einsum %x {equation = "ij->k"} : !x
  return
}
