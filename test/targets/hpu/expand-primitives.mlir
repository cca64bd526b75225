// RUN: atenc-opt %s --hpu-expand-primitives | FileCheck %s

!long = !aten.tensor<[24000], f32, "hpu">
!rows = !aten.tensor<[24, 24000], f32, "hpu">
!short = !aten.tensor<[10], f32, "hpu">

// CHECK-LABEL: func @long_scan_is_shared(
// CHECK:         %[[TOTALS:.+]] = aten.prim_reduce {{.*}} -> !aten.tensor<[24, 1], f32
// CHECK:         aten.prim_scan %[[TOTALS]] {combiner = "add", dim = 0
// CHECK:         aten.prim_scan {{.*}} dim = 1 {{.*}} -> !aten.tensor<[24, 1000], f32
func.func @long_scan_is_shared(%x: !long) -> !long {
  %result = aten.cumsum %x {dim = 0} : !long
  return %result : !long
}

// CHECK-LABEL: func @each_core_has_a_row_already(
// CHECK-NEXT:    aten.cumsum
// CHECK-NEXT:    return
func.func @each_core_has_a_row_already(%x: !rows) -> !rows {
  %result = aten.cumsum %x {dim = 1} : !rows
  return %result : !rows
}

// CHECK-LABEL: func @long_reduction_is_shared(
// CHECK:         %[[PARTS:.+]] = aten.prim_reduce {{.*}} -> !aten.tensor<[24, 1], f32
// CHECK:         aten.prim_reduce %[[PARTS]] {combiner = "max", dims = [0]}
func.func @long_reduction_is_shared(%x: !long) -> !aten.tensor<[1], f32, "hpu"> {
  %result = aten.prim_reduce %x {dims = [0], combiner = "max"} : !long
  return %result : !aten.tensor<[1], f32, "hpu">
}

// CHECK-LABEL: func @sort_counts(
// CHECK:         aten.prim_reduce {{.*}} : !aten.tensor<[10, 10], i32
// CHECK:         aten.prim_scatter
// CHECK-NOT:     aten.prim_sort
func.func @sort_counts(%x: !short) -> !aten.tensor<[3], i64, "hpu"> {
  %order = aten.prim_sort %x {count = 3, descending = false} : !short
  return %order : !aten.tensor<[3], i64, "hpu">
}
