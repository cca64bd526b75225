// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[4, #s0], f16, "cpu">
!result = !aten.tensor<[4, #s0], f16, "cpu">

// CHECK-LABEL: func @softmax_divides_once_for_each_row(
// CHECK:         aten.prim_reduce {{.*}} {combiner = "max", dims = [1]}
// CHECK:         aten.prim_reduce {{.*}} {combiner = "add", dims = [1]}
// CHECK:         aten.div {{.*}} -> !aten.tensor<[4, 1], f32, "cpu">
// CHECK:         aten.mul
func.func @softmax_divides_once_for_each_row(%x: !x) -> !result {
  %result = aten.softmax %x {dim = -1} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[8], f32, "cpu">
!result = !aten.tensor<[8], f32, "cpu">

// CHECK-LABEL: func @dropout_outside_training_is_its_input(
// CHECK:         return %arg0
func.func @dropout_outside_training_is_its_input(%x: !x) -> !result {
  %result = aten.dropout %x {p = 0.5, train = false} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[7], f32, "cpu">

func.func @glu_needs_an_even_size(%x: !x) {
  // expected-error @below {{expects an even size to halve, but has 7}}
  %result = aten.glu %x : !x
  return
}
