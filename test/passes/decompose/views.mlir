// RUN: atenc-opt %s --aten-decompose | atenc-opt | FileCheck %s

#s0 = #aten.int<symbol "s0" min 2 max 64>
!x = !aten.tensor<[#s0, 6], f32, "cpu">
!row = !aten.tensor<[6], f32, "cpu">

// CHECK-LABEL: func @negative_index_selects_from_the_end(
// CHECK-NEXT:    %[[SLICE:.+]] = aten.slice %arg0 {end = #s0, start = #aten.int<#s0 - 1>}
// CHECK-NEXT:    aten.view %[[SLICE]] {size = [6]}
func.func @negative_index_selects_from_the_end(%x: !x) -> !row {
  %row = aten.select %x {dim = 0, index = -1} : !x
  return %row : !row
}

// CHECK-LABEL: func @index_that_may_be_out_of_bounds_is_guarded(
// CHECK-NEXT:    aten._assert_scalar {assert_msg = "index 9 is out of bounds for dimension 0 with size s0"
func.func @index_that_may_be_out_of_bounds_is_guarded(%x: !x) -> !row {
  %row = aten.select %x {dim = 0, index = 9} : !x
  return %row : !row
}

// CHECK-LABEL: func @last_piece_of_a_split_is_shorter(
// CHECK-NEXT:    aten.slice %arg0 {end = 6 : i64, start = 4 : i64}
func.func @last_piece_of_a_split_is_shorter(%x: !row) -> !aten.tensor<[2], f32, "cpu"> {
  %first, %last = aten.split %x {split_size = 4} : !row
  return %last : !aten.tensor<[2], f32, "cpu">
}

// CHECK-LABEL: func @number_of_symbolic_pieces_is_guarded(
// CHECK:         aten._assert_scalar {assert_msg = "was compiled for 2 pieces
func.func @number_of_symbolic_pieces_is_guarded(%x: !x) {
  %first, %last = aten.split %x {split_size = #aten.int<floordiv(#s0, 2)>, result_count = 2} : !x
  return
}

// CHECK-LABEL: func @copies_of_a_value_vanish(
// CHECK-NEXT:    return %arg0
func.func @copies_of_a_value_vanish(%x: !x) -> !x {
  %0 = aten.clone %x : !x
  %1 = aten.contiguous %0 : !x
  %2 = aten.type_as %1, %x : !x, !x
  return %2 : !x
}
