// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 10], f32, "cpu">
!labels = !aten.tensor<[#s0], i64, "cpu">
!result = !aten.tensor<[], f32, "cpu">

// CHECK-LABEL: func @labels_are_checked(
// CHECK:         aten.prim_gather {{.*}}target {value} is out of range for {bound} classes
func.func @labels_are_checked(%x: !x, %labels: !labels) -> !result {
  %none = aten.none
  %result = aten.cross_entropy_loss %x, %labels, %none : !x, !labels, !aten.none
  return %result : !result
}

// -----

!x = !aten.tensor<[4, 10], f32, "cpu">
!labels = !aten.tensor<[5], i64, "cpu">

func.func @each_sample_needs_a_label(%x: !x, %labels: !labels) {
  %none = aten.none
  // expected-error @below {{expects 'target' to have shape [4], but it has [5]}}
  %result = aten.nll_loss %x, %labels, %none : !x, !labels, !aten.none
  return
}
