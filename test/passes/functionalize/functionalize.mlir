// RUN: atenc-opt %s --aten-functionalize | FileCheck %s
// RUN: atenc-opt %s --aten-functionalize | atenc-opt --aten-functionalize | FileCheck %s
// RUN: atenc-opt %s --aten-functionalize --aten-decompose -o /dev/null

#s0 = #aten.int<symbol "s0" min 1 max 64>
!matrix = !aten.tensor<[4, 6], f32, "cpu">
!transposed = !aten.tensor<[6, 4], f32, "cpu">
!row = !aten.tensor<[6], f32, "cpu">
!flat = !aten.tensor<[24], f32, "cpu">

// CHECK-LABEL: func @function_without_writes_keeps_its_ops(
// CHECK-SAME:    attributes {aten.functional}
// CHECK-NEXT:    aten.t %
// CHECK-NEXT:    aten.flatten
func.func @function_without_writes_keeps_its_ops(%x: !matrix) -> !flat {
  %t = aten.t %x : !matrix
  %flat = aten.flatten %t : !transposed
  return %flat : !flat
}

// CHECK-LABEL: func @write_to_a_temporary_becomes_a_value(
// CHECK-NEXT:    %[[NEGATED:.+]] = aten.neg
// CHECK-NEXT:    %[[SUM:.+]] = aten.add %[[NEGATED]], %arg0
// CHECK-NEXT:    return %[[SUM]], %[[SUM]]
func.func @write_to_a_temporary_becomes_a_value(%x: !matrix) -> (!matrix, !matrix) {
  %negated = aten.neg %x : !matrix
  %sum = aten.add_ %negated, %x : !matrix, !matrix
  return %negated, %sum : !matrix, !matrix
}

// CHECK-LABEL: func @input_is_written_once_at_the_end(
// CHECK-NEXT:    %[[OLD:.+]] = aten.clone %arg0
// CHECK-NEXT:    %[[FIRST:.+]] = aten.neg %arg0
// CHECK-NEXT:    %[[SECOND:.+]] = aten.mul %[[FIRST]], %[[OLD]]
// CHECK-NEXT:    %[[WRITTEN:.+]] = aten.copy_ %arg0, %[[SECOND]]
// CHECK-NEXT:    return %[[WRITTEN]], %[[OLD]]
func.func @input_is_written_once_at_the_end(%x: !matrix) -> (!matrix, !matrix) {
  %old = aten.clone %x : !matrix
  %first = aten.neg_ %x : !matrix
  %second = aten.mul_ %x, %old : !matrix, !matrix
  return %first, %old : !matrix, !matrix
}

// CHECK-LABEL: func @weights_of_one_name_share_a_write(
// CHECK-NEXT:    %[[WEIGHT:.+]] = aten.weight
// CHECK-NEXT:    %[[SUM:.+]] = aten.add %[[WEIGHT]], %arg0
// CHECK-NEXT:    %[[RESULT:.+]] = aten.neg %[[SUM]]
// CHECK-NEXT:    aten.copy_ %[[WEIGHT]], %[[SUM]]
// CHECK-NEXT:    return %[[RESULT]]
func.func @weights_of_one_name_share_a_write(%x: !row) -> !row {
  %first = aten.weight {key = "total", size = [6], dtype = "f32", device = "cpu"}
  %sum = aten.add_ %first, %x : !row, !row
  %second = aten.weight {key = "total", size = [6], dtype = "f32", device = "cpu"}
  %result = aten.neg %second : !row
  return %result : !row
}

// CHECK-LABEL: func @result_is_narrowed_to_the_destination(
// CHECK-NEXT:    %[[WIDE:.+]] = aten.add {{.*}} -> !aten.tensor<[6], f64, "cpu">
// CHECK-NEXT:    %[[NARROW:.+]] = aten._to_copy %[[WIDE]] {dtype = "f32"}
// CHECK-NEXT:    aten.copy_ %arg0, %[[NARROW]]
func.func @result_is_narrowed_to_the_destination(%x: !row, %y: !aten.tensor<[6], f64, "cpu">) {
  %sum = aten.add_ %x, %y : !row, !aten.tensor<[6], f64, "cpu">
  return
}

// CHECK-LABEL: func @write_through_a_view_reaches_other_views(
// CHECK-NOT:     aten.exact_strides
// CHECK:         %[[NEGATED:.+]] = aten.neg
// CHECK-NEXT:    %[[SLICE:.+]] = aten.view %[[NEGATED]]
// CHECK-NEXT:    %[[WHOLE:.+]] = aten.slice_scatter %arg0, %[[SLICE]] {end = 4 : i64, start = 3 : i64}
// CHECK-NEXT:    %[[T:.+]] = aten.permute %[[WHOLE]]
// CHECK-NEXT:    aten.copy_ %arg0, %[[WHOLE]]
// CHECK-NEXT:    return %[[T]]
func.func @write_through_a_view_reaches_other_views(%x: !matrix) -> !transposed {
  %t = aten.t %x : !matrix
  %row = aten.select %x {dim = 0, index = -1} : !matrix
  %negated = aten.neg_ %row : !row
  return %t : !transposed
}

// CHECK-LABEL: func @write_to_a_diagonal_needs_no_general_scatter(
// CHECK:         %[[WHOLE:.+]] = aten.diagonal_scatter %arg0, %{{.+}} {offset = 1 : i64}
// CHECK-NEXT:    aten.copy_ %arg0, %[[WHOLE]]
func.func @write_to_a_diagonal_needs_no_general_scatter(%x: !matrix) {
  %diagonal = aten.diagonal %x {offset = 1} : !matrix
  %zeroed = aten.zero_ %diagonal : !aten.tensor<[4], f32, "cpu">
  return
}

// CHECK-LABEL: func @one_row_of_an_expansion_is_writable(
// CHECK:         %[[WHOLE:.+]] = aten.prim_scatter %arg0
// CHECK-NEXT:    aten.copy_ %arg0, %[[WHOLE]]
func.func @one_row_of_an_expansion_is_writable(%x: !row) {
  %rows = aten.expand %x {size = [4, 6]} : !row
  %row = aten.select %rows {dim = 0, index = 2} : !matrix
  %negated = aten.neg_ %row : !row
  return
}

// CHECK-LABEL: func @reshape_of_a_contiguous_input_aliases(
// CHECK-SAME:    {aten.exact_strides}
// CHECK:         aten.copy_ %arg0
func.func @reshape_of_a_contiguous_input_aliases(%x: !matrix) {
  %flat = aten.flatten %x : !matrix
  %negated = aten.neg_ %flat : !flat
  return
}

// CHECK-LABEL: func @reshape_of_a_transposed_input_copies(
// CHECK-SAME:    {aten.exact_strides, aten.strides
// CHECK-NOT:     aten.copy_
func.func @reshape_of_a_transposed_input_copies(%x: !matrix {aten.strides = [1, 4]}) {
  %flat = aten.flatten %x : !matrix
  %negated = aten.neg_ %flat : !flat
  return
}

// CHECK-LABEL: func @dim_order_decides_whether_contiguous_copies(
// CHECK-NEXT:    %[[ROWS:.+]] = aten.abs
// CHECK-NEXT:    %[[COLUMNS:.+]] = aten.abs
// CHECK-NEXT:    %[[COPY:.+]] = aten.contiguous %[[COLUMNS]]
// CHECK-NEXT:    %[[CHANGED:.+]] = aten.neg %[[ROWS]]
// CHECK-NEXT:    aten.neg %[[COPY]]
// CHECK-NEXT:    return %[[CHANGED]], %[[COLUMNS]]
func.func @dim_order_decides_whether_contiguous_copies(%x: !matrix) -> (!matrix, !matrix) {
  %rows = aten.abs %x : !matrix
  %columns = aten.abs %x {aten.dim_order = [1, 0]} : !matrix
  %same = aten.contiguous %rows : !matrix
  %copy = aten.contiguous %columns : !matrix
  %0 = aten.neg_ %same : !matrix
  %1 = aten.neg_ %copy : !matrix
  return %rows, %columns : !matrix, !matrix
}

// CHECK-LABEL: func @conversion_aliases_only_if_it_changes_nothing(
// CHECK-NOT:     aten.exact_strides
// CHECK:         aten.copy_ %arg0
// CHECK-NEXT:    return
func.func @conversion_aliases_only_if_it_changes_nothing(%x: !row, %y: !row, %z: !row) {
  %same = aten.type_as %x, %y : !row, !row
  %wider = aten.to %y {dtype = "f64"} : !row
  %forced = aten.to %z {copy = true} : !row
  %0 = aten.neg_ %same : !row
  %1 = aten.neg_ %wider : !aten.tensor<[6], f64, "cpu">
  %2 = aten.neg_ %forced : !row
  return
}

// CHECK-LABEL: func @strides_are_free_if_nothing_sees_the_source_again(
// CHECK-NOT:     aten.exact_strides
// CHECK:         return
func.func @strides_are_free_if_nothing_sees_the_source_again(%x: !matrix) -> !flat {
  %magnitude = aten.abs %x : !matrix
  %flat = aten.flatten %magnitude : !matrix
  %negated = aten.neg_ %flat : !flat
  return %negated : !flat
}

// CHECK-LABEL: func @copy_that_depends_on_a_size_is_guarded(
// CHECK:         aten._assert_scalar {assert_msg = "was compiled for sizes at which a reshape
// CHECK-NOT:     aten.copy_
func.func @copy_that_depends_on_a_size_is_guarded(%x: !aten.tensor<[#s0, 6], f32, "cpu">) {
  %t = aten.t %x : !aten.tensor<[#s0, 6], f32, "cpu">
  %flat = aten.flatten %t : !aten.tensor<[6, #s0], f32, "cpu">
  %negated = aten.neg_ %flat : !aten.tensor<[6 * #s0], f32, "cpu">
  return
}

// CHECK-LABEL: func @requirement_of_a_write_is_guarded(
// CHECK:         aten._assert_scalar {assert_msg = "cannot broadcast shapes [s0] and [6]", self = #aten.int<eq(#s0, 6)>}
func.func @requirement_of_a_write_is_guarded(%x: !aten.tensor<[#s0], f32, "cpu">, %y: !row) {
  %sum = aten.add_ %x, %y : !aten.tensor<[#s0], f32, "cpu">, !row
  return
}

// CHECK-LABEL: func @as_strided_addresses_the_storage_of_the_base(
// CHECK-SAME:    {aten.exact_strides, aten.strides
// CHECK-NEXT:    aten.number {value = 2 : i64}
// CHECK:         %[[STORED:.+]] = aten.permute %arg0 {dims = [1, 0]}
// CHECK-NEXT:    %[[STORAGE:.+]] = aten.flatten %[[STORED]]
// CHECK:         %[[RESULT:.+]] = aten.prim_gather %[[STORAGE]]
// CHECK-NEXT:    return %[[RESULT]]
func.func @as_strided_addresses_the_storage_of_the_base(%x: !matrix {aten.strides = [1, 4]}) -> !row {
  %row = aten.select %x {dim = 0, index = 2} : !matrix
  %result = aten.as_strided %row {size = [6], stride = [1]} : !row
  return %result : !row
}

// CHECK-LABEL: func @storage_offset_counts_from_before_the_input(
// CHECK-SAME:    aten.storage_offset = 5
// CHECK-NEXT:    aten.number {value = 2 : i64}
// CHECK:         aten.prim_gather
func.func @storage_offset_counts_from_before_the_input(%x: !flat {aten.storage_offset = 5}) -> !row {
  %result = aten.as_strided %x {size = [6], stride = [3], storage_offset = 7} : !flat
  return %result : !row
}

// CHECK-LABEL: func @relative_view_needs_no_storage_offset(
// CHECK-NOT:     aten.storage_offset
// CHECK:         return
func.func @relative_view_needs_no_storage_offset(%x: !flat {aten.storage_offset = 5}) -> !row {
  %result = aten.as_strided %x {size = [6], stride = [3]} : !flat
  return %result : !row
}
