// RUN: atenc-opt %s --aten-decompose | atenc-opt | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 8], f32, "cpu">
!mask = !aten.tensor<[#s0, 1], bool, "cpu">
!source = !aten.tensor<[5, 8], f32, "cpu">

// CHECK-LABEL: func @masked_scatter_is_a_cumsum_and_a_gather(
// CHECK-SAME:    %[[X:[^:]+]]: {{[^%]*}}, %[[MASK:[^:]+]]: {{[^%]*}}, %[[SOURCE:[^:]+]]:
// CHECK:         %[[SELECTED:.+]] = aten.expand %[[MASK]]
// CHECK:         aten.cumsum {{.*}} -> !aten.tensor<[8 * #s0], i64, "cpu">
// CHECK:         %[[POSITION:.+]] = aten.sub
// CHECK:         %[[FLAT:.+]] = aten.view %[[SOURCE]]
// CHECK:         aten.prim_gather %[[FLAT]], %[[POSITION]], %[[SELECTED]], %[[X]] {error =
// CHECK-NOT:     = aten.masked_scatter
func.func @masked_scatter_is_a_cumsum_and_a_gather(%x: !x, %mask: !mask, %source: !source) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !source
  return %result : !x
}
