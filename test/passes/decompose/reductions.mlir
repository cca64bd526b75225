// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[4, #s0], f32, "cpu">
!result = !aten.tensor<[4], i64, "cpu">

// CHECK-LABEL: func @argmax_is_a_maximum_and_a_minimum(
// CHECK:         aten.prim_reduce {{.*}} {combiner = "max", dims = [1]}
// CHECK:         aten.prim_reduce {{.*}} {combiner = "min", dims = [1]}
func.func @argmax_is_a_maximum_and_a_minimum(%x: !x) -> !result {
  %result = aten.argmax %x {dim = 1} : !x
  return %result : !result
}

// -----

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[4, #s0], f32, "cpu">
!result = !aten.tensor<[4], f32, "cpu">

// CHECK-LABEL: func @standard_deviation_needs_no_f64(
// CHECK-NOT:     f64, "cpu"
// CHECK:         return
func.func @standard_deviation_needs_no_f64(%x: !x) -> !result {
  %result = aten.std %x {dim = [1]} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[4, 5], i8, "cpu">
!result = !aten.tensor<[], i64, "cpu">

// CHECK-LABEL: func @sum_over_an_empty_list_reduces_everything(
// CHECK:         aten.prim_reduce {{.*}} {combiner = "add", dims = [0, 1]}
func.func @sum_over_an_empty_list_reduces_everything(%x: !x) -> !result {
  %result = aten.sum %x {dim = []} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[4, 5], f32, "cpu">
!result = !aten.tensor<[4, 5], bool, "cpu">

// CHECK-LABEL: func @any_over_an_empty_list_reduces_nothing(
// CHECK-NOT:     aten.prim_reduce
// CHECK:         return
func.func @any_over_an_empty_list_reduces_nothing(%x: !x) -> !result {
  %result = aten.any %x {dim = []} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[4, 0], f32, "cpu">

func.func @maximum_needs_elements(%x: !x) {
  // expected-error @below {{expects elements to reduce, but dimension 1 of 'self' is empty}}
  %result = aten.amax %x {dim = [1]} : !x
  return
}

// -----

!x = !aten.tensor<[4], i64, "cpu">

func.func @mean_of_integers_needs_a_dtype(%x: !x) {
  // expected-error @below {{expects a float or complex dtype, but has i64}}
  %result = aten.mean %x : !x
  return
}
