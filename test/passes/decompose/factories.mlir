// RUN: atenc-opt %s --aten-decompose | atenc-opt | FileCheck %s

#s0 = #aten.int<symbol "s0" min 2 max 64>
!x = !aten.tensor<[#s0, 6], f16, "hpu">

// CHECK-LABEL: func @constant_is_a_broadcast_number(
// CHECK-NEXT:    %[[ONE:.+]] = aten.number {value = 1 : i64}
// CHECK-NEXT:    %[[SCALAR:.+]] = aten._to_copy %[[ONE]] {device = "hpu", dtype = "f16"}
// CHECK-NEXT:    aten.expand %[[SCALAR]] {size = [#s0, 6]}
func.func @constant_is_a_broadcast_number(%x: !x) -> !x {
  %ones = aten.ones_like %x : !x
  return %ones : !x
}

// CHECK-LABEL: func @plain_range_is_an_iota(
// CHECK-NEXT:    %[[IOTA:.+]] = aten.prim_iota {device = "cpu", size = #s0}
// CHECK-NEXT:    return %[[IOTA]]
func.func @plain_range_is_an_iota() -> !aten.tensor<[#s0], i64, "cpu"> {
  %range = aten.arange {end = #s0}
  return %range : !aten.tensor<[#s0], i64, "cpu">
}

// CHECK-LABEL: func @fractional_range_is_computed_in_f64(
// CHECK:         aten.mul {{.*}} -> !aten.tensor<[4], f64, "cpu">
func.func @fractional_range_is_computed_in_f64() -> !aten.tensor<[4], f32, "cpu"> {
  %range = aten.arange {end = 1, step = 0.3}
  return %range : !aten.tensor<[4], f32, "cpu">
}
