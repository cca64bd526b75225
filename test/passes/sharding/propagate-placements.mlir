// RUN: atenc-opt %s --aten-decompose=keep=attention --aten-propagate-placements \
// RUN:   --mlir-print-local-scope | FileCheck %s --implicit-check-not=dist.redistribute

#rows = #dist.placed<shard 0>
#columns = #dist.placed<shard 1>
!x = !aten.tensor<[64, 32], f32, "cpu">
!mask = !aten.tensor<[64, 32], bool, "cpu">
!row = !aten.tensor<[1, 32], f32, "cpu">
!scalar = !aten.tensor<[], f32, "cpu">

// CHECK-LABEL: func @broadcast_operands_and_scalars_stay_replicated(
// CHECK-SAME:    -> (!aten.tensor<[64, 32], f32, "cpu"> {dist.placement = #dist.placed<shard 0>})
// CHECK:         aten.lt {{.*}} {dist.placement = #dist.placed<shard 0>}
// CHECK:         aten.where {{.*}} {dist.placement = #dist.placed<shard 0>}
func.func @broadcast_operands_and_scalars_stay_replicated(
    %x: !x {dist.placement = #rows}, %row: !row, %scalar: !scalar) -> !x attributes {dist.mesh = [2]} {
  %less = aten.lt %x, %row : !x, !row
  %result = aten.where %less, %x, %scalar : !mask, !x, !scalar
  return %result : !x
}

// CHECK-LABEL: func @the_smaller_operand_moves(
// CHECK-SAME:    %[[MASK:[^:]+]]: !aten.tensor<[64, 32], bool
// CHECK:         %[[MOVED:.+]] = dist.redistribute %[[MASK]] to <shard 1>
// CHECK:         aten.where %[[MOVED]]
func.func @the_smaller_operand_moves(%mask: !mask {dist.placement = #rows},
    %x: !x {dist.placement = #columns}, %scalar: !scalar) -> !x attributes {dist.mesh = [2]} {
  %result = aten.where %mask, %x, %scalar : !mask, !x, !scalar
  return %result : !x
}

// CHECK-LABEL: func @partial_sums_are_added_before_they_are_reduced(
// CHECK-COUNT-2: aten.prim_reduce {{.*}} dist.placement = #dist.placed<partial sum>
// CHECK:         %[[SUM:.+]] = aten.add {{.*}} {dist.placement = #dist.placed<partial sum>}
// CHECK:         %[[WHOLE:.+]] = dist.redistribute %[[SUM]] to <replicate>
// CHECK:         aten.exp %[[WHOLE]]
func.func @partial_sums_are_added_before_they_are_reduced(%x: !x {dist.placement = #rows},
    %y: !x {dist.placement = #rows}) -> !row attributes {dist.mesh = [2]} {
  %a = aten.prim_reduce %x {dims = [0], combiner = "add"} : !x
  %b = aten.prim_reduce %y {dims = [0], combiner = "add"} : !x
  %sum = aten.add %a, %b : !row, !row
  %result = aten.exp %sum : !row
  return %result : !row
}

!up = !aten.tensor<[32, 4096], f32, "cpu">
!hidden = !aten.tensor<[64, 4096], f32, "cpu">
!down = !aten.tensor<[4096, 32], f32, "cpu">

// CHECK-LABEL: func @one_named_weight_splits_a_whole_mlp(
// CHECK:         aten.weight {{.*}}<shard 1>{{.*}} key = "up"
// CHECK:         aten.weight {{.*}}<shard 0>{{.*}} key = "down"
// CHECK:         aten.prim_matmul {{.*}}<shard 1>
// CHECK:         %[[TERM:.+]] = aten.prim_matmul {{.*}}<partial sum>
// CHECK:         dist.redistribute %[[TERM]] to <replicate>
func.func @one_named_weight_splits_a_whole_mlp(%x: !x) -> !x attributes {dist.mesh = [2]} {
  %up = aten.weight {key = "up", size = [32, 4096], dtype = "f32", device = "cpu"}
  %down = aten.weight {key = "down", size = [4096, 32], dtype = "f32", device = "cpu", dist.placement = #rows}
  %hidden = aten.mm %x, %up : !x, !up
  %active = aten.tanh %hidden : !hidden
  %result = aten.mm %active, %down : !hidden, !down
  return %result : !x
}

!query = !aten.tensor<[1, 8, 16, 4], f32, "cpu">
!key = !aten.tensor<[1, 2, 16, 4], f32, "cpu">

// CHECK-LABEL: func @attention_splits_by_groups_of_heads(
// CHECK:         dist.redistribute {{.*}} to <shard 1> : !aten.tensor<[1, 2, 16, 4]
// CHECK:         aten.scaled_dot_product_attention {{.*}}<shard 1>
func.func @attention_splits_by_groups_of_heads(%query: !query {dist.placement = #columns},
    %key: !key) -> !query attributes {dist.mesh = [2]} {
  %none = aten.none
  %result = aten.scaled_dot_product_attention %query, %key, %key, %none {enable_gqa = true}
      : !query, !key, !key, !aten.none
  return %result : !query
}

!flat = !aten.tensor<[2048], f32, "cpu">

// CHECK-LABEL: func @a_reshape_keeps_uneven_and_interleaved_shards(
// CHECK:         aten.view {{.*}}<shard 0 chunk 704>
// CHECK:         aten.view {{.*}}<shard 0 groups 64>
// CHECK:         dist.redistribute {{.*}} to <shard 0>
// CHECK:         dist.redistribute {{.*}} to <shard 0>
func.func @a_reshape_keeps_uneven_and_interleaved_shards(%x: !x {dist.placement = #rows},
    %y: !x {dist.placement = #columns}) -> (!flat, !flat) attributes {dist.mesh = [3]} {
  %a = aten.view %x {size = [2048]} : !x
  %b = aten.view %y {size = [2048]} : !x
  return %a, %b : !flat, !flat
}

!positions = !aten.tensor<[64, 32], i64, "cpu">

// CHECK-LABEL: func @an_op_with_no_rule_gathers_its_operand(
// CHECK:         %[[WHOLE:.+]] = dist.redistribute {{.*}} to <replicate>
// CHECK:         aten.prim_sort %[[WHOLE]] {count = 32 : i64, descending = false}
func.func @an_op_with_no_rule_gathers_its_operand(%x: !x {dist.placement = #columns}) -> !positions
    attributes {dist.mesh = [2]} {
  %result = aten.prim_sort %x {count = 32, descending = false} : !x
  return %result : !positions
}
