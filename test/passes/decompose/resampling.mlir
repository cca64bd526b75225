// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[1, 3, #s0, 4], u8, "cpu">
!result = !aten.tensor<[1, 3, 2 * #s0, 8], u8, "cpu">

// CHECK-LABEL: func @doubling_computes_no_float(
// CHECK-NOT:     f32
// CHECK:         return
func.func @doubling_computes_no_float(%x: !x) -> !result {
  %result = aten.upsample_nearest2d.vec %x {scale_factors = [2.0, 2.0]} : !x
  return %result : !result
}

// -----

#s0 = #aten.int<symbol "s0" min 1 max 64>
#n0 = #aten.int<symbol "n0" min 0>
!x = !aten.tensor<[1, 3, #s0], f32, "cpu">

// CHECK-LABEL: func @inexact_factor_of_a_symbolic_size_is_applied_in_f64(
// CHECK:         aten.mul {{.*}}f64
// CHECK:         aten.prim_bind
func.func @inexact_factor_of_a_symbolic_size_is_applied_in_f64(%x: !x) {
  %result = aten.upsample_linear1d.vec %x {scale_factors = [1.1], aten.symbols = [#n0]} : !x
  return
}

// -----

!x = !aten.tensor<[1, 3, 3, 3, 3], f32, "cpu">

func.func @volumes_have_no_cubic_sampling(%x: !x) {
  // expected-error @below {{has no interpolation mode 2 in 3 dimensions}}
  %result = aten.grid_sampler %x, %x {interpolation_mode = 2, padding_mode = 0, align_corners = false} : !x, !x
  return
}
