// RUN: atenc-opt %s --aten-decompose | atenc-opt \
// RUN:   | FileCheck %s --implicit-check-not=prim_scatter --implicit-check-not=error

#s0 = #aten.int<symbol "s0" min 4 max 64>
!x = !aten.tensor<[#s0], f32, "cpu">
!pair = !aten.tensor<[2], f32, "cpu">
!longer = !aten.tensor<[#s0 + 2], f32, "cpu">

// CHECK-LABEL: func @cat_is_a_chain_of_gathers(
// CHECK:         %[[LAST:.+]] = aten.prim_gather %arg1
// CHECK:         aten.prim_gather %arg0, %{{.+}}, %{{.+}}, %[[LAST]]
func.func @cat_is_a_chain_of_gathers(%x: !x, %y: !pair) -> !longer {
  %joined = aten.cat %x, %y : !x, !pair
  return %joined : !longer
}

// CHECK-LABEL: func @cat_skips_an_empty_vector_of_any_rank(
// CHECK-NEXT:    return %arg1
func.func @cat_skips_an_empty_vector_of_any_rank(%none: !aten.tensor<[0], f32, "cpu">, %x: !aten.tensor<[2, 3], f32, "cpu">)
    -> !aten.tensor<[2, 3], f32, "cpu"> {
  %joined = aten.cat %none, %x {dim = -2} : !aten.tensor<[0], f32, "cpu">, !aten.tensor<[2, 3], f32, "cpu">
  return %joined : !aten.tensor<[2, 3], f32, "cpu">
}

// CHECK-LABEL: func @constant_padding_is_one_gather(
// CHECK:         %[[VALUE:.+]] = aten._to_copy
// CHECK:         %[[PADDED:.+]] = aten.prim_gather %arg0, %{{.+}}, %{{.+}}, %[[VALUE]]
// CHECK-NEXT:    return %[[PADDED]]
func.func @constant_padding_is_one_gather(%x: !x) -> !longer {
  %padded = aten.pad %x {pad = [3, -1], value = 7.0} : !x
  return %padded : !longer
}

// CHECK-LABEL: func @reflection_folds_the_index(
// CHECK-COUNT-2: aten.abs
// CHECK:         aten.prim_gather %arg0
func.func @reflection_folds_the_index(%x: !aten.tensor<[1, 4], f32, "cpu">) -> !aten.tensor<[1, 7], f32, "cpu"> {
  %padded = aten.reflection_pad1d %x {padding = [1, 2]} : !aten.tensor<[1, 4], f32, "cpu">
  return %padded : !aten.tensor<[1, 7], f32, "cpu">
}

// CHECK-LABEL: func @strided_slice_scatter_is_a_conditional_gather(
// CHECK:         %[[HITS:.+]] = aten.eq
// CHECK:         aten.prim_gather %arg1, %{{.+}}, %[[HITS]], %arg0
func.func @strided_slice_scatter_is_a_conditional_gather(%x: !x, %y: !pair) -> !x {
  %updated = aten.slice_scatter %x, %y {start = 1, end = 4, step = 2} : !x, !pair
  return %updated : !x
}
