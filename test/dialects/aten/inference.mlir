// The ops here state no result type, so each one printed was inferred. It is then read back.
// RUN: atenc-opt %s | atenc-opt | FileCheck %s
// RUN: atenc-opt %s --mlir-print-op-generic | atenc-opt | FileCheck %s

// CHECK-DAG: #s0 = #aten.int<symbol "s0" min 2 max 64>
// CHECK-DAG: #s1 = #aten.int<symbol "s1" min 1>
#s0 = #aten.int<symbol "s0" min 2 max 64>
#s1 = #aten.int<symbol "s1" min 1>
!u8 = !aten.tensor<[3], u8, "cpu">
!i8 = !aten.tensor<[3], i8, "cpu">
!f16 = !aten.tensor<[3], f16, "cpu">
!bf16 = !aten.tensor<[3], bf16, "cpu">
!scalar = !aten.tensor<[], f64, "cpu">
!hpu = !aten.tensor<[3], f32, "hpu">
!column = !aten.tensor<[#s0, 1], f32, "cpu">
!row = !aten.tensor<[#s1], f32, "cpu">
!grid = !aten.tensor<[#s0, #s1], f32, "cpu">

// CHECK-LABEL: func @each_operand_can_give_a_dimension(
// CHECK-NEXT:    -> !aten.tensor<[#s0, #s1], bool, "cpu">
func.func @each_operand_can_give_a_dimension(%column: !column, %row: !row) {
  %0 = aten.lt %column, %row : !column, !row
  return
}

// CHECK-LABEL: func @tensors_promote_to_a_dtype_that_holds_both(
// CHECK-NEXT:    -> !aten.tensor<[3], i16, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f16, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "cpu">
func.func @tensors_promote_to_a_dtype_that_holds_both(%u8: !u8, %i8: !i8, %f16: !f16, %bf16: !bf16) {
  %0 = aten.add %u8, %i8 : !u8, !i8
  %1 = aten.add %f16, %bf16 : !f16, !bf16
  %2 = aten.add %i8, %f16 : !i8, !f16
  %3 = aten.div %u8, %i8 : !u8, !i8
  return
}

// CHECK-LABEL: func @zero_dim_tensor_widens_only_across_categories(
// CHECK-NEXT:    -> !aten.tensor<[3], f16, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f64, "cpu">
func.func @zero_dim_tensor_widens_only_across_categories(%f16: !f16, %i8: !i8, %scalar: !scalar) {
  %0 = aten.mul %f16, %scalar : !f16, !scalar
  %1 = aten.mul %i8, %scalar : !i8, !scalar
  return
}

// CHECK-LABEL: func @number_widens_only_across_categories(
// CHECK-NEXT:    -> !aten.tensor<[3], i8, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f16, "cpu">
func.func @number_widens_only_across_categories(%i8: !i8, %f16: !f16, %int: !aten.number<i64>, %float: !aten.number<f64>) {
  %0 = aten.mul %i8, %int : !i8, !aten.number<i64>
  %1 = aten.mul %i8, %float : !i8, !aten.number<f64>
  %2 = aten.mul %f16, %float : !f16, !aten.number<f64>
  return
}

// CHECK-LABEL: func @cpu_scalar_follows_the_device(
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "hpu">
func.func @cpu_scalar_follows_the_device(%x: !hpu, %scalar: !scalar) {
  %0 = aten.sub %scalar, %x : !scalar, !hpu
  return
}

// CHECK-LABEL: func @conversions_change_the_device(
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "hpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f16, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "cuda">
// CHECK-NEXT:    -> !aten.tensor<[3], f32, "hpu">
func.func @conversions_change_the_device(%device: !hpu, %host: !f16) {
  %0 = aten.type_as %host, %device : !f16, !hpu
  %1 = aten.type_as %device, %host : !hpu, !f16
  %2 = aten._to_copy %device {device = "cuda:0"} : !hpu
  %3 = aten.copy_ %device, %host : !hpu, !f16
  return
}

// CHECK-LABEL: func @symbolic_sizes_stay_expressions(
// CHECK-NEXT:    -> !aten.tensor<[#s0 * #s1], f32, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[#s1, #s0], f32, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[#s0, #s1 + 1], f32, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[#s0 - 2, #s1], f32, "cpu">
// CHECK-NEXT:    -> !aten.tensor<[#s0], i64, "cpu">
func.func @symbolic_sizes_stay_expressions(%grid: !grid, %column: !column) {
  %0 = aten.flatten %grid : !grid
  %1 = aten.reshape %grid {shape = [-1, #s0]} : !grid
  %2 = aten.cat %grid, %column {dim = 1} : !grid, !column
  %3 = aten.slice %grid {start = 1, end = -1} : !grid
  %4 = aten.arange {end = #s0}
  return
}
