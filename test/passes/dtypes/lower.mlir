// RUN: atenc-opt %s --aten-decompose --aten-lower-dtypes --split-input-file | FileCheck %s

!z = !aten.tensor<[4], complex64, "cpu">

// The parts go from one op to the next, and are interleaved only for the result.
// CHECK-LABEL: func @complex_values_are_pairs(
// CHECK-SAME:      !aten.tensor<[4, 2], f32, "cpu"> {aten.dtype = "complex64"})
// CHECK-SAME:      -> (!aten.tensor<[4, 2], f32, "cpu"> {aten.dtype = "complex64"})
// CHECK-COUNT-8: aten.mul {{.*}} -> !aten.tensor<[4], f32, "cpu">
// CHECK:         aten.where {{.*}} -> !aten.tensor<[4, 2], f32, "cpu">
// CHECK-NEXT:    return
func.func @complex_values_are_pairs(%z: !z) -> !z {
  %square = aten.mul %z, %z : !z, !z
  %cube = aten.mul %square, %z : !z, !z
  return %cube : !z
}

// -----

!u = !aten.tensor<[4], u32, "cpu">
!f = !aten.tensor<[4], f32, "cpu">

// CHECK-LABEL: func @unsigned_values_are_extended_with_zeros(
// CHECK-SAME:      !aten.tensor<[4], i32, "cpu"> {aten.dtype = "u32"})
// CHECK:         %[[WIDE:.+]] = aten._to_copy %arg0 {dtype = "i64"}
// CHECK:         %[[MASK:.+]] = aten.number {value = 4294967295 : i64}
// CHECK:         aten.bitwise_and %[[WIDE]], %[[MASK]]
func.func @unsigned_values_are_extended_with_zeros(%u: !u) -> !f {
  %f = aten._to_copy %u {dtype = "f32"} : !u
  return %f : !f
}
