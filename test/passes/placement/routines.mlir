// RUN: atenc-opt %s --aten-decompose --aten-lower-dtypes --aten-run-routines-on-host=keep=sort 2>&1 | FileCheck %s

!x = !aten.tensor<[3, 3], f32, "cuda">

// CHECK:       warning: cuda has no routine for these ops
// CHECK:       func @routine_that_the_device_lacks(
// CHECK:         aten._to_copy {{.*}}device = "cpu"
// CHECK:         aten.prim_linalg {{.*}} "cpu">
// CHECK:         aten._to_copy {{.*}}device = "cuda"
func.func @routine_that_the_device_lacks(%x: !x) -> !x {
  %result = aten.linalg_matrix_exp %x : !x
  return %result : !x
}
