// RUN: atenc-opt %s --aten-cpu-pipeline | FileCheck %s

#s0 = #aten.int<symbol "s0" min 0 max 1>
!x = !aten.tensor<[4, 4], f32, "cpu">

// The second product may not take the place of `outer`, which the next turn reads.
// CHECK-LABEL: func @what_a_loop_reads_lasts_through_it(
// CHECK:         kernel.call{{.*}}{offset = 0 : i64}
// CHECK:         } do {
// CHECK:           kernel.call{{.*}}{offset = 64 : i64}
// CHECK:           kernel.call{{.*}}{offset = 128 : i64}
// CHECK-NOT:       offset
// CHECK:           aten.yield
func.func @what_a_loop_reads_lasts_through_it(%x: !x) -> !x {
  %outer = aten.exp %x : !x
  %last = aten.while_loop(%x) : (!x) -> !x test {
  ^bb0(%carried: !x):
    aten.continue_if {condition = #s0}
  } do {
  ^bb0(%carried: !x):
    %first = aten.mm %carried, %outer : !x, !x
    %second = aten.mm %first, %x : !x, !x
    %third = aten.mm %second, %x : !x, !x
    aten.yield %third : !x
  }
  return %last : !x
}
