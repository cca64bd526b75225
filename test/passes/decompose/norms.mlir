// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 3, 8], f32, "cpu">
!c = !aten.tensor<[3], f32, "cpu">
!result = !aten.tensor<[#s0, 3, 8], f32, "cpu">

// CHECK-LABEL: func @batch_norm_is_one_scale_and_shift(
// CHECK:         aten.rsqrt {{.*}} -> !aten.tensor<[3], f32, "cpu">
// CHECK:         %[[SCALED:.+]] = aten.mul %arg0
// CHECK:         %[[SHIFTED:.+]] = aten.add %[[SCALED]]
// CHECK:         return %[[SHIFTED]]
func.func @batch_norm_is_one_scale_and_shift(%x: !x, %c: !c) -> !result {
  %result = aten.batch_norm %x, %c, %c, %c, %c {training = false, momentum = 0.1, eps = 1.0e-5} : !x, !c, !c, !c, !c
  return %result : !result
}

// -----

!x = !aten.tensor<[4, 8], bf16, "cpu">
!w = !aten.tensor<[8], f32, "cpu">
!result = !aten.tensor<[4, 1], f32, "cpu">

// CHECK-LABEL: func @statistics_have_the_dtype_of_the_weight(
// CHECK:         %[[RSTD:.+]] = aten.rsqrt
// CHECK:         return %[[RSTD]]
func.func @statistics_have_the_dtype_of_the_weight(%x: !x, %w: !w) -> !result {
  %none = aten.none
  %result:3 = aten.native_layer_norm %x, %w, %none {normalized_shape = [8], eps = 1.0e-5} : !x, !w, !aten.none
  return %result#2 : !result
}

// -----

!x = !aten.tensor<[2, 3], f32, "cpu">
!c = !aten.tensor<[3], f32, "cpu">

func.func @running_statistics_are_not_left_stale(%x: !x, %c: !c) {
  // expected-error @below {{would write to the running statistics}}
  %result = aten.batch_norm %x, %c, %c, %c, %c {training = true, momentum = 0.1, eps = 1.0e-5} : !x, !c, !c, !c, !c
  return
}

// -----

!x = !aten.tensor<[2, 6, 4], f32, "cpu">

func.func @groups_must_divide_the_channels(%x: !x) {
  %none = aten.none
  // expected-error @below {{cannot divide 6 channels into 4 groups}}
  %result = aten.group_norm %x, %none, %none {num_groups = 4} : !x, !aten.none, !aten.none
  return
}
