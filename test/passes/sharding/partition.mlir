// DEFINE: %{partition} = atenc-opt %s --aten-decompose --aten-propagate-placements --aten-partition
// DEFINE: %{check} = atenc-opt --mlir-print-local-scope | FileCheck %s --implicit-check-not="= dist."
// RUN: %{partition}=rank=0 | %{check} --check-prefixes=CHECK,FIRST
// RUN: %{partition}=rank=2 | %{check} --check-prefixes=CHECK,LAST

#rows = #dist.placed<shard 0>
#columns = #dist.placed<shard 1>
#sum = #dist.placed<partial sum>
!x = !aten.tensor<[500, 4], f32, "cpu">
!mask = !aten.tensor<[500, 4], bool, "cpu">

// CHECK-LABEL: func @masked_scatter_gathers_one_count_from_each_rank(
// FIRST-SAME:    !aten.tensor<[167, 4], f32
// LAST-SAME:     !aten.tensor<[166, 4], f32
// CHECK:         %[[COUNT:.+]] = aten.prim_reduce
// CHECK:         = dist.all_gather %[[COUNT]] {{.*}} : !aten.tensor<[1], i64, "cpu"> -> !aten.tensor<[3], i64, "cpu">
// CHECK:         aten.cumsum
// CHECK:         aten.prim_gather {{.*}} "'source' has {bound} elements
func.func @masked_scatter_gathers_one_count_from_each_rank(%x: !x {dist.placement = #rows},
    %mask: !mask {dist.placement = #rows}, %source: !x) -> !x attributes {dist.mesh = [3]} {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
  return %result : !x
}

!wide = !aten.tensor<[2, 3000], f32, "cpu">
!wide_mask = !aten.tensor<[2, 3000], bool, "cpu">

// CHECK-LABEL: func @masked_scatter_by_columns_gathers_a_count_for_each_row(
// CHECK:         = dist.all_gather {{.*}} : !aten.tensor<[2], i64, "cpu"> -> !aten.tensor<[6], i64, "cpu">
func.func @masked_scatter_by_columns_gathers_a_count_for_each_row(%x: !wide {dist.placement = #columns},
    %mask: !wide_mask {dist.placement = #columns}, %source: !x) -> !wide attributes {dist.mesh = [3]} {
  %result = aten.masked_scatter %x, %mask, %source : !wide, !wide_mask, !x
  return %result : !wide
}

// CHECK-LABEL: func @a_scalar_added_to_a_partial_sum_counts_once(
// FIRST:         aten.number {value = 1.500000e+00
// LAST:          aten.number {value = -0.000000e+00
// CHECK:         %[[TERM:.+]] = aten.sub
// CHECK:         = dist.all_reduce %[[TERM]] <partial sum> to <replicate>
func.func @a_scalar_added_to_a_partial_sum_counts_once(%x: !x {dist.placement = #sum},
    %y: !x {dist.placement = #sum}) -> !x attributes {dist.mesh = [3]} {
  %scalar = aten.number {value = 1.5}
  %more = aten.add %x, %scalar : !x, !aten.number<f64>
  %result = aten.sub %more, %y : !x, !x
  return %result : !x
}

// CHECK-LABEL: func @an_empty_shard_still_joins_its_collectives(
// CHECK:         = dist.reduce_scatter {{.*}} <partial sum> to <shard 1>
// FIRST-SAME:      -> !aten.tensor<[500, 2], f32
// LAST-SAME:       -> !aten.tensor<[500, 0], f32
// CHECK:         = dist.all_to_all {{.*}} <shard 1> to <shard 0>
func.func @an_empty_shard_still_joins_its_collectives(%x: !x {dist.placement = #sum},
    %y: !x {dist.placement = #columns})
    -> (!x {dist.placement = #columns}, !x {dist.placement = #rows}) attributes {dist.mesh = [3]} {
  return %x, %y : !x, !x
}

!ids = !aten.tensor<[7], i64, "cpu">
!embedded = !aten.tensor<[7, 4], f32, "cpu">

// CHECK-LABEL: func @each_rank_looks_up_its_own_rows(
// FIRST:         aten.weight {{.*}} key = "table part", size = [167, 4]
// LAST:          aten.weight {{.*}} key = "table part", size = [166, 4]
// CHECK:         = dist.all_reduce {{.*}} : !aten.tensor<[7, 4], f32
func.func @each_rank_looks_up_its_own_rows(%ids: !ids) -> !embedded attributes {dist.mesh = [3]} {
  %table = aten.weight {key = "table", size = [500, 4], dtype = "f32", device = "cpu", dist.placement = #rows}
  %result = aten.embedding %table, %ids : !x, !ids
  return %result : !embedded
}

#s0 = #aten.int<symbol "s0" min 1 max 64>
!varying = !aten.tensor<[#s0], f32, "cpu">

// CHECK-LABEL: func @a_size_that_varies_is_passed_beside_the_part(
// CHECK-SAME:    !aten.number<i64> {aten.name = "x.size(0)", aten.value = {{.*}}, dist.whole_size}
// CHECK-SAME:    !aten.number<i64> {dist.whole_size})
func.func @a_size_that_varies_is_passed_beside_the_part(
    %x: !varying {aten.name = "x", dist.placement = #rows}) -> !varying attributes {dist.mesh = [3]} {
  %result = aten.neg %x : !varying
  return %result : !varying
}
