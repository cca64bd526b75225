// RUN: atenc-opt %s --aten-decompose | atenc-opt | FileCheck %s

#s0 = #aten.int<symbol "s0" min 2 max 64>
#u0 = #aten.int<symbol "u0" min 0>
!x = !aten.tensor<[#s0, 5, 6], f32, "cpu">
!index = !aten.tensor<[3], i64, "cpu">
!mask = !aten.tensor<[#s0, 5], bool, "cpu">

// CHECK-LABEL: func @separated_indices_go_first(
// CHECK:         aten.prim_gather %arg0, {{.*}} {error = "{{.*}}", wrap = true} {{.*}} -> !aten.tensor<[3, 5], f32, "cpu">
func.func @separated_indices_go_first(%x: !x, %index: !index) {
  %all = aten.none
  %taken = aten.index %x, %index, %all, %index : !x, !index, !aten.none, !index
  return
}

// CHECK-LABEL: func @index_select_does_not_wrap(
// CHECK:         aten.prim_gather %arg0, {{.*}} {error = "{{[^"]*}}"} :
func.func @index_select_does_not_wrap(%x: !x, %index: !index) {
  %taken = aten.index_select %x, %index {dim = 1} : !x, !index
  return
}

// CHECK-LABEL: func @size_of_a_masked_selection_is_only_a_sum(
// CHECK-NOT:     aten.cumsum
// CHECK:         aten.prim_reduce
// CHECK:         aten.prim_bind %{{.+}} {symbol = #u0}
// CHECK-NEXT:    aten.number {value = #u0}
// CHECK-NEXT:    return
func.func @size_of_a_masked_selection_is_only_a_sum(%x: !x, %mask: !mask) -> !aten.number<i64> {
  %rows = aten.index %x, %mask {aten.symbols = [#u0]} : !x, !mask -> !aten.tensor<[#u0, 6], f32, "cpu">
  %count = aten.number {value = #u0}
  return %count : !aten.number<i64>
}

// CHECK-LABEL: func @one_value_under_a_mask_is_a_where(
// CHECK-NEXT:    %[[MASK:.+]] = aten.view %arg1 {size = [#s0, 5, 1]}
// CHECK-NEXT:    aten.where %[[MASK]], %arg2, %arg0
func.func @one_value_under_a_mask_is_a_where(%x: !x, %mask: !mask, %value: !aten.tensor<[], f32, "cpu">) -> !x {
  %updated = aten.index_put %x, %mask, %value : !x, !mask, !aten.tensor<[], f32, "cpu">
  return %updated : !x
}

// CHECK-LABEL: func @values_under_a_mask_must_match_its_count(
// CHECK:         aten.prim_bind
// CHECK:         aten._assert_scalar {assert_msg = "cannot broadcast 'values' of shape [3, 6] to shape [n0, 6]"
// CHECK:         aten.prim_scatter {{.*}} {combiner = "add"}
func.func @values_under_a_mask_must_match_its_count(%x: !x, %mask: !mask, %values: !aten.tensor<[3, 6], f32, "cpu">) -> !x {
  %updated = aten.index_put %x, %mask, %values {accumulate = true} : !x, !mask, !aten.tensor<[3, 6], f32, "cpu">
  return %updated : !x
}
