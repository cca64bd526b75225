// RUN: atenc-opt %s --hpu-move-to-host --split-input-file --verify-diagnostics | FileCheck %s

!x = !aten.tensor<[4], f32, "hpu">
!wide = !aten.tensor<[4], f64, "hpu">

// CHECK-LABEL: func @f64_goes_there_and_back(
// CHECK-SAME:    %[[X:[^:]+]]: !aten.tensor<[4], f32, "hpu">, %[[WIDE:[^:]+]]: !aten.tensor<[4], f64, "cpu">
// CHECK-NEXT:    %[[THERE:.+]] = aten._to_copy %[[X]] {device = "cpu"}
// CHECK-NEXT:    %[[SUM:.+]] = aten.add %[[THERE]], %[[WIDE]]
// CHECK-NEXT:    %[[NARROW:.+]] = aten._to_copy %[[SUM]] {{.*}} -> !aten.tensor<[4], f32, "cpu">
// CHECK-NEXT:    %[[BACK:.+]] = aten._to_copy %[[NARROW]] {device = "hpu"}
// CHECK-NEXT:    aten.neg %[[BACK]]
// expected-warning-re @below {{the hpu has no f64, so these ops run on the host: aten.add ({{.*}}), aten._to_copy (}}
func.func @f64_goes_there_and_back(%x: !x, %wide: !wide) -> !x {
  %sum = aten.add %x, %wide : !x, !wide
  %narrow = aten._to_copy %sum {dtype = "f32"} : !wide
  %result = aten.neg %narrow : !x
  return %result : !x
}

// -----

!rows = !aten.tensor<[5000], f32, "hpu">

// CHECK-LABEL: func @long_sort(
// CHECK:         aten.prim_sort {{.*}} -> !aten.tensor<[3], i64, "cpu">
// expected-warning @below {{sorts rows of at most 2048 elements, so these ops run on the host: aten.prim_sort}}
func.func @long_sort(%rows: !rows) -> !aten.tensor<[3], i64, "hpu"> {
  %order = aten.prim_sort %rows {count = 3, descending = true} : !rows
  return %order : !aten.tensor<[3], i64, "hpu">
}
