// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 3, 8, 8], f32, "cpu">
!result = !aten.tensor<[#s0, 3, 4, 4], f32, "cpu">

// CHECK-LABEL: func @max_pool_reduces_gathered_windows(
// CHECK:         aten.prim_gather {{.*}} -> !aten.tensor<[#s0, 3, 3, 3, 4, 4], f32, "cpu">
// CHECK:         aten.prim_reduce {{.*}} {combiner = "max", dims = [2, 3]}
// CHECK-NOT:     aten.prim_reduce
func.func @max_pool_reduces_gathered_windows(%x: !x) -> !result {
  %result = aten.max_pool2d %x {kernel_size = [3], stride = [2], padding = [1]} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[1, 5], f32, "cpu">
!result = !aten.tensor<[1, 3], f32, "cpu">

// CHECK-LABEL: func @no_window_starts_in_the_last_padding(
// CHECK:         aten.prim_gather {{.*}} -> !aten.tensor<[1, 2, 3], f32, "cpu">
func.func @no_window_starts_in_the_last_padding(%x: !x) -> !result {
  %result = aten.avg_pool1d %x {kernel_size = [2], padding = [1], ceil_mode = true} : !x
  return %result : !result
}

// -----

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[2, 3, #s0, 7], f32, "cpu">
!result = !aten.tensor<[2, 3, 1, 1], f32, "cpu">

// CHECK-LABEL: func @global_pool_is_a_mean(
// CHECK:         aten.prim_reduce %arg0 {combiner = "add", dims = [2, 3]}
func.func @global_pool_is_a_mean(%x: !x) -> !result {
  %result = aten.adaptive_avg_pool2d %x {output_size = [1, 1]} : !x
  return %result : !result
}

// -----

!x = !aten.tensor<[1, 8], f32, "cpu">

func.func @padding_is_at_most_half_a_window(%x: !x) {
  // expected-error @below {{expects 'padding' to be at most half of 'kernel_size'}}
  %result = aten.max_pool1d %x {kernel_size = [3], padding = [2]} : !x
  return
}
