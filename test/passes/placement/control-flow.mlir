// RUN: atenc-opt %s --aten-retarget=device=hpu --aten-hoist-cpu-scalars | FileCheck %s

#s0 = #aten.int<symbol "s0" min 0 max 1>
!x = !aten.tensor<[4], f32, "cpu">
!scalar = !aten.tensor<[], f32, "cpu">

// CHECK-LABEL: func @a_carried_scalar_joins_the_device(
// CHECK:         %[[MOVED:.+]] = aten._to_copy %arg1 {device = "hpu"}
// CHECK-NEXT:    aten.while_loop(%[[MOVED]]) : (!aten.tensor<[], f32, "hpu">) -> !aten.tensor<[], f32, "hpu">
func.func @a_carried_scalar_joins_the_device(%x: !x, %start: !scalar) -> !scalar {
  %last = aten.while_loop(%start) : (!scalar) -> !scalar test {
  ^bb0(%total: !scalar):
    aten.continue_if {condition = #s0}
  } do {
  ^bb0(%total: !scalar):
    %scaled = aten.mul %x, %total : !x, !scalar
    %sum = aten.sum %scaled : !x
    aten.yield %sum : !scalar
  }
  return %last : !scalar
}
