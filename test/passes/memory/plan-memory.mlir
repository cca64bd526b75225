// RUN: atenc-opt %s --aten-cpu-pipeline --split-input-file | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1>
!x = !aten.tensor<[#s0, 16], f32, "cpu">
!w = !aten.tensor<[16, 16], f32, "cpu">

// CHECK-LABEL: func @dead_results_give_up_their_slots(
// CHECK-SAME:    kernel.arena_bytes = #aten.int<128 * #s0>
// CHECK:         kernel.call{{.*}} {offset = 0 : i64}
// CHECK:         kernel.call{{.*}} {offset = #aten.int<64 * #s0>}
// CHECK:         kernel.call{{.*}} {offset = 0 : i64}
// CHECK:         kernel.call
// CHECK-NOT:     offset
func.func @dead_results_give_up_their_slots(%x: !x, %w: !w) -> !x {
  %first = aten.matmul %x, %w : !x, !w
  %second = aten.matmul %first, %w : !x, !w
  %third = aten.matmul %second, %w : !x, !w
  %output = aten.matmul %third, %w : !x, !w
  return %output : !x
}

// -----

#n0 = #aten.int<symbol "n0" min 0>
!count = !aten.tensor<[], i64, "cpu">
!steps = !aten.tensor<[#n0], i64, "cpu">

// CHECK-LABEL: func @size_read_from_data_stays_out_of_the_arena(
// CHECK-SAME:    kernel.arena_bytes = 0
// CHECK-NOT:     offset
func.func @size_read_from_data_stays_out_of_the_arena(%count: !count) -> (!steps, !steps) {
  aten.prim_bind %count {symbol = #n0} : !count
  %steps = aten.prim_iota {size = #n0, device = "cpu"}
  %sums = aten.cumsum %steps {dim = 0} : !steps
  %negated = aten.neg %sums : !steps
  %squared = aten.mul %sums, %sums : !steps, !steps
  return %negated, %squared : !steps, !steps
}
