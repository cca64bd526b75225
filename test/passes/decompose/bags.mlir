// RUN: atenc-opt %s --aten-decompose --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!table = !aten.tensor<[10, 4], f32, "cpu">
!indices = !aten.tensor<[#s0], i64, "cpu">
!offsets = !aten.tensor<[3], i64, "cpu">
!result = !aten.tensor<[3, 4], i64, "cpu">

// CHECK-LABEL: func @offsets_and_indices_are_checked(
// CHECK:         aten.prim_check {{.*}}expects 'offsets' to rise from 0
// CHECK:         aten.prim_gather %arg0{{.*}}out of range for {bound} embeddings
func.func @offsets_and_indices_are_checked(%table: !table, %indices: !indices, %offsets: !offsets) -> !result {
  %none = aten.none
  %result:4 = aten.embedding_bag %table, %indices, %offsets, %none {mode = 2} : !table, !indices, !offsets, !aten.none
  return %result#3 : !result
}

// -----

!table = !aten.tensor<[10, 4], f32, "cpu">
!indices = !aten.tensor<[3], i64, "cpu">
!weights = !aten.tensor<[3], f32, "cpu">

func.func @only_sums_are_weighted(%table: !table, %indices: !indices, %weights: !weights) {
  // expected-error @below {{expects 'per_sample_weights' only in the mode that sums}}
  %result = aten.embedding_bag %table, %indices, %indices, %weights {mode = 1} : !table, !indices, !indices, !weights
  return
}
