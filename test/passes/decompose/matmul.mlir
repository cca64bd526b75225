// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 5, 8], bf16, "cpu">
!w = !aten.tensor<[4, 8], bf16, "cpu">
!b = !aten.tensor<[4], bf16, "cpu">
!y = !aten.tensor<[#s0, 5, 4], bf16, "cpu">

// CHECK-LABEL: func @linear_keeps_its_batch_and_rounds_once(
// CHECK-SAME:    %[[X:[^:]+]]: {{[^%]*}}, %[[W:[^:]+]]: {{[^%]*}}, %[[B:[^:]+]]:
// CHECK-NEXT:    %[[T:.+]] = aten.permute %[[W]] {dims = [1, 0]}
// CHECK-NEXT:    %[[PRODUCT:.+]] = aten.prim_matmul %[[X]], %[[T]] {{.*}} -> !aten.tensor<[#s0, 5, 4], f32, "cpu">
// CHECK-NEXT:    %[[BIAS:.+]] = aten._to_copy %[[B]] {dtype = "f32"}
// CHECK-NEXT:    %[[SUM:.+]] = aten.add %[[PRODUCT]], %[[BIAS]]
// CHECK-NEXT:    aten._to_copy %[[SUM]] {dtype = "bf16"}
func.func @linear_keeps_its_batch_and_rounds_once(%x: !x, %w: !w, %b: !b) -> !y {
  %y = aten.linear %x, %w, %b : !x, !w, !b
  return %y : !y
}

// -----

!m = !aten.tensor<[4, 4], f32, "cpu">

// CHECK-LABEL: func @addmm_with_beta_zero_ignores_self(
// CHECK-NEXT:    %[[PRODUCT:.+]] = aten.prim_matmul
// CHECK-NEXT:    return %[[PRODUCT]]
func.func @addmm_with_beta_zero_ignores_self(%self: !m, %m: !m) -> !m {
  %y = aten.addmm %self, %m, %m {beta = 0} : !m, !m, !m
  return %y : !m
}

// -----

!a = !aten.tensor<[1, 4, 4], f32, "cpu">
!b = !aten.tensor<[3, 4, 4], f32, "cpu">

func.func @bmm_does_not_broadcast(%a: !a, %b: !b) {
  // expected-error @below {{expects batches of one size, but has shapes [1, 4, 4] and [3, 4, 4]}}
  %y = aten.bmm %a, %b : !a, !b
  return
}
