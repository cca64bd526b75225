// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

!x = !aten.tensor<[8], i32, "cpu">
!result = !aten.tensor<[8], i32, "cpu">

// CHECK-LABEL: func @integer_remainder_checks_its_divisor(
// CHECK:         aten.prim_check {{.*}}integer division by zero
// CHECK:         aten.fmod
func.func @integer_remainder_checks_its_divisor(%x: !x) -> !result {
  %result = aten.remainder %x, %x : !x, !x
  return %result : !result
}

// -----

!x = !aten.tensor<[8], i64, "cpu">
!result = !aten.tensor<[8], i64, "cpu">

// CHECK-LABEL: func @remainder_by_a_stated_number_needs_no_check(
// CHECK-NOT:     aten.prim_check
// CHECK:         aten.fmod
func.func @remainder_by_a_stated_number_needs_no_check(%x: !x) -> !result {
  %three = aten.number {value = 3}
  %result = aten.remainder %x, %three : !x, !aten.number<i64>
  return %result : !result
}

// -----

!x = !aten.tensor<[8], f32, "cpu">

func.func @clamp_needs_a_bound(%x: !x) {
  %none = aten.none
  // expected-error @below {{expects 'min' or 'max', but has neither}}
  %result = aten.clamp %x, %none, %none : !x, !aten.none, !aten.none
  return
}

// -----

!x = !aten.tensor<[8], i64, "cpu">

func.func @addcdiv_does_not_divide_integers(%x: !x) {
  // expected-error @below {{expects 'tensor2' to have a float or complex dtype, but it has i64}}
  %result = aten.addcdiv %x, %x, %x : !x, !x, !x
  return
}
