// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[2, 6, #s0], f32, "cpu">
!w = !aten.tensor<[4, 3, 3], f32, "cpu">
!y = !aten.tensor<[2, 4, #s0], f32, "cpu">

// CHECK-LABEL: func @grouped_convolution_multiplies_gathered_patches(
// CHECK:         aten.prim_gather {{.*}} -> !aten.tensor<[2, 6, 3, #s0], f32, "cpu">
// CHECK: aten.prim_matmul {{.*}} : !aten.tensor<[2, 2 * #s0, 9], f32, "cpu">, !aten.tensor<[2, 9, 2], f32, "cpu">
func.func @grouped_convolution_multiplies_gathered_patches(%x: !x, %w: !w) -> !y {
  %none = aten.none
  %y = aten.conv1d %x, %w, %none {padding = [1], groups = 2} : !x, !w, !aten.none
  return %y : !y
}

// -----

!x = !aten.tensor<[2, 4, 5, 5], f32, "cpu">
!dense = !aten.tensor<[4, 4, 1, 1], f32, "cpu">
!depthwise = !aten.tensor<[4, 1, 3, 3], f32, "cpu">

// CHECK-LABEL: func @one_by_one_convolution_reads_a_view(
// CHECK-NOT:     aten.prim_gather
// CHECK:         aten.prim_matmul
func.func @one_by_one_convolution_reads_a_view(%x: !x, %w: !dense) -> !x {
  %none = aten.none
  %y = aten.conv2d %x, %w, %none : !x, !dense, !aten.none
  return %y : !x
}

// CHECK-LABEL: func @depthwise_convolution_is_a_reduction(
// CHECK-NOT:     aten.prim_matmul
// CHECK:         aten.prim_reduce {{.*}} {combiner = "add", dims = [3, 4]}
func.func @depthwise_convolution_is_a_reduction(%x: !x, %w: !depthwise) -> !x {
  %none = aten.none
  %y = aten.conv2d.padding %x, %w, %none {padding = "same", groups = 4} : !x, !depthwise, !aten.none
  return %y : !x
}

// -----

!x = !aten.tensor<[1, 4, 10], f32, "cpu">
!w = !aten.tensor<[4, 2, 16], f32, "cpu">
!y = !aten.tensor<[1, 2, 88], f32, "cpu">

// CHECK-LABEL: func @transposed_convolution_sums_only_the_taps_that_can_hit(
// CHECK:         aten.prim_matmul
// CHECK:         aten.prim_gather {{.*}} -> !aten.tensor<[1, 2, 2, 88], f32, "cpu">
func.func @transposed_convolution_sums_only_the_taps_that_can_hit(%x: !x, %w: !w) -> !y {
  %none = aten.none
  %y = aten.conv_transpose1d %x, %w, %none {stride = [8]} : !x, !w, !aten.none
  return %y : !y
}

// -----

!x = !aten.tensor<[1, 4, 2000], f32, "cpu">
!w = !aten.tensor<[4, 2, 16], f32, "cpu">
!y = !aten.tensor<[1, 2, 16008], f32, "cpu">

// Each of 8 phases has 2 filters of 2 taps.
// CHECK-LABEL: func @long_transposed_convolution_is_one_of_its_phases(
// CHECK:         aten.prim_matmul {{.*}} : !aten.tensor<[1, 2001, 8], f32, "cpu">, !aten.tensor<[1, 8, 16], f32, "cpu">
// CHECK-NOT:     aten.prim_reduce
func.func @long_transposed_convolution_is_one_of_its_phases(%x: !x, %w: !w) -> !y {
  %none = aten.none
  %y = aten.conv_transpose1d %x, %w, %none {stride = [8]} : !x, !w, !aten.none
  return %y : !y
}

// -----

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[1, 1, #s0], f32, "cpu">
!w = !aten.tensor<[1, 1, 3], f32, "cpu">
!y = !aten.tensor<[1, 1, #s0 - 2], f32, "cpu">

// CHECK-LABEL: func @input_that_may_be_too_short_is_guarded(
// CHECK:         aten._assert_scalar {{.*}}cannot fit a window of size 3
func.func @input_that_may_be_too_short_is_guarded(%x: !x, %w: !w) -> !y {
  %none = aten.none
  %y = aten.conv1d %x, %w, %none : !x, !w, !aten.none
  return %y : !y
}

// -----

!x = !aten.tensor<[1, 5, 8], f32, "cpu">
!w = !aten.tensor<[4, 3, 3], f32, "cpu">

func.func @channels_must_match(%x: !x, %w: !w) {
  %none = aten.none
  // expected-error @below {{expects 'input' to have 3 channels, but it has shape [1, 5, 8]}}
  %y = aten.conv1d %x, %w, %none : !x, !w, !aten.none
  return
}
