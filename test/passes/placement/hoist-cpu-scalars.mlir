// RUN: atenc-opt %s --aten-hoist-cpu-scalars --split-input-file --verify-diagnostics | FileCheck %s

!scalar = !aten.tensor<[], f32, "cpu">
!hpu = !aten.tensor<[8], f32, "hpu">
!mps = !aten.tensor<[8], f32, "mps">
!mask = !aten.tensor<[8], bool, "hpu">

// CHECK-LABEL: func @scalar_used_twice_moves_once(
// CHECK-NEXT:    %[[MOVED:.+]] = aten._to_copy %arg2 {device = "hpu"}
// CHECK-NEXT:    %[[PRODUCT:.+]] = aten.mul %arg0, %[[MOVED]]
// CHECK-NEXT:    aten.masked_fill %[[PRODUCT]], %arg1, %[[MOVED]]
func.func @scalar_used_twice_moves_once(%x: !hpu, %mask: !mask, %scale: !scalar) -> !hpu {
  %product = aten.mul %x, %scale : !hpu, !scalar
  %filled = aten.masked_fill %product, %mask, %scale : !hpu, !mask, !scalar
  return %filled : !hpu
}

// CHECK-LABEL: func @each_device_gets_its_own_copy(
// CHECK-DAG:     %[[HPU:.+]] = aten._to_copy %arg2 {device = "hpu"}
// CHECK-DAG:     %[[MPS:.+]] = aten._to_copy %arg2 {device = "mps"}
// CHECK:         aten.mul %[[HPU]], %arg0
// CHECK-NEXT:    aten.mul %arg1, %[[MPS]]
// CHECK-NEXT:    aten.mul %arg2, %arg2
func.func @each_device_gets_its_own_copy(%x: !hpu, %y: !mps, %scale: !scalar) -> (!hpu, !mps, !scalar) {
  %0 = aten.mul %scale, %x : !scalar, !hpu
  %1 = aten.mul %y, %scale : !mps, !scalar
  %2 = aten.mul %scale, %scale : !scalar, !scalar
  return %0, %1, %2 : !hpu, !mps, !scalar
}

// CHECK-LABEL: func @constant_is_made_on_the_device(
// CHECK-NEXT:    %[[NUMBER:.+]] = aten.number
// CHECK-NEXT:    %[[CONSTANT:.+]] = aten.scalar_tensor %[[NUMBER]] {device = "hpu"}
// CHECK-NEXT:    %[[COPY:.+]] = aten.clone %[[CONSTANT]]
// CHECK-NEXT:    aten.masked_fill %arg0, %arg1, %[[COPY]]
func.func @constant_is_made_on_the_device(%x: !hpu, %mask: !mask) -> !hpu {
  %number = aten.number {value = -3.5}
  %constant = aten.scalar_tensor %number : !aten.number<f64>
  %copy = aten.clone %constant : !scalar
  %filled = aten.masked_fill %x, %mask, %copy : !hpu, !mask, !scalar
  return %filled : !hpu
}

// CHECK-LABEL: func @cpu_indices_move(
// CHECK-NEXT:    %[[MOVED:.+]] = aten._to_copy %arg1 {device = "hpu"}
// CHECK-NEXT:    aten.index %arg0, %[[MOVED]]
func.func @cpu_indices_move(%x: !hpu, %index: !aten.tensor<[8], i64, "cpu">) -> !hpu {
  %taken = aten.index %x, %index : !hpu, !aten.tensor<[8], i64, "cpu">
  return %taken : !hpu
}

// CHECK-LABEL: func @scalar_that_names_a_device_stays(
// CHECK-NEXT:    aten.type_as %arg0, %arg1
func.func @scalar_that_names_a_device_stays(%x: !hpu, %like: !scalar) {
  %moved = aten.type_as %x, %like : !hpu, !scalar
  return
}

// -----

func.func @writes_must_be_gone(%x: !aten.tensor<[], f32, "cpu">) {
  // expected-error @below {{aten.neg_: writes in place, so --aten-functionalize must run first}}
  %negated = aten.neg_ %x : !aten.tensor<[], f32, "cpu">
  return
}
