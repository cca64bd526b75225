// RUN: atenc-opt %s --split-input-file --aten-decompose --aten-fuse=max-inputs=15 \
// RUN:   --hpu-group-kernels --hpu-lower-kernels | FileCheck %s

!x = !aten.tensor<[1000], bf16, "hpu">

// CHECK-LABEL: func @a_vector_has_256_bytes(
// CHECK:       hpu.tpc({{.*}}) lanes 128
// CHECK:         hpu.loop spread 8 {
// CHECK:           %[[INSIDE:.+]] = hpu.first_lanes
// CHECK:           %[[X:.+]] = hpu.load {{.*}} by 1 {{.*}} -> vector<128xbf16>
// CHECK:           %[[Y:.+]] = arith.negf %[[X]]
// CHECK:           hpu.store %[[Y]], {{.*}} by 1 if %[[INSIDE]]
func.func @a_vector_has_256_bytes(%x: !x) -> !x {
  %y = aten.neg %x : !x
  return %y : !x
}

// -----

!x = !aten.tensor<[2, 1, 2, 1, 2, 1, 64], f32, "hpu">
!y = !aten.tensor<[1, 3, 1, 3, 1, 3, 1], f32, "hpu">
!sum = !aten.tensor<[2, 3, 2, 3, 2, 3, 64], f32, "hpu">

// CHECK-LABEL:   func @rank_seven_folds_to_five(
// CHECK:         hpu.loop spread 12 {
// CHECK-COUNT-4: hpu.loop spread
// CHECK-NOT:     hpu.loop
func.func @rank_seven_folds_to_five(%x: !x, %y: !y) -> !sum {
  %sum = aten.add %x, %y : !x, !y
  return %sum : !sum
}

// -----

!x = !aten.tensor<[8], f32, "hpu">

// CHECK-LABEL:   func @seventeen_tensors_split(
// CHECK-COUNT-2: hpu.tpc(
// CHECK-NOT:     hpu.tpc(
func.func @seventeen_tensors_split(%a: !x, %b: !x, %c: !x, %d: !x, %e: !x, %f: !x, %g: !x, %h: !x,
                                   %i: !x, %j: !x, %k: !x, %l: !x, %m: !x, %n: !x, %o: !x, %p: !x)
    -> !aten.tensor<[128], f32, "hpu"> {
  %all = aten.cat %a, %b, %c, %d, %e, %f, %g, %h, %i, %j, %k, %l, %m, %n, %o, %p
      : !x, !x, !x, !x, !x, !x, !x, !x, !x, !x, !x, !x, !x, !x, !x, !x
  return %all : !aten.tensor<[128], f32, "hpu">
}

// -----

#rows = #aten.int<symbol "rows" min 1>
!x = !aten.tensor<[#rows, 64], bf16, "hpu">
!w = !aten.tensor<[64, 64], bf16, "hpu">

// CHECK-LABEL: func @tiles_follow_a_run_time_size(
// CHECK:       hpu.tiles({{.*}}) in {{.*}}rows{{.*}} by {{.*}}1024
// CHECK:         %[[SUMS:.+]] = hpu.alloc : <f32,
// CHECK:         %[[TILE:.+]] = hpu.view %[[SUMS]]
// CHECK:         hpu.mme {{.*}} into %[[TILE]] : <bf16> -> <f32>
// CHECK:         %[[FLAT:.+]] = hpu.view %[[SUMS]]
// CHECK:         hpu.tpc(%[[FLAT]],
// CHECK:           math.tanh
func.func @tiles_follow_a_run_time_size(%x: !x, %w: !w) -> !x {
  %product = aten.matmul %x, %w : !x, !w
  %result = aten.tanh %product : !x
  return %result : !x
}

// -----

!x = !aten.tensor<[8, 64], bf16, "hpu">
!w = !aten.tensor<[32, 64], bf16, "hpu">
!y = !aten.tensor<[8, 32], bf16, "hpu">

// CHECK-LABEL: func @matrix_engine_transposes_and_rounds(
// CHECK:       %[[W:.+]] = hpu.view {{.*}}[64, 32] by [1, 64]
// CHECK:       hpu.mme %{{.*}}, %[[W]] into {{.*}} : <bf16> -> <bf16>
// CHECK-NOT:   hpu.tpc
func.func @matrix_engine_transposes_and_rounds(%x: !x, %w: !w) -> !y {
  %transposed = aten.t %w : !w
  %y = aten.matmul %x, %transposed : !x, !aten.tensor<[64, 32], bf16, "hpu">
  return %y : !y
}

// -----

!x = !aten.tensor<[8, 8], i32, "hpu">

// CHECK-LABEL: func @integers_multiply_on_the_vector_cores(
// CHECK-NOT:   hpu.mme
// CHECK:       hpu.tpc
// CHECK:         arith.muli {{.*}} : vector<8xi32>
func.func @integers_multiply_on_the_vector_cores(%x: !x) -> !x {
  %y = aten.matmul %x, %x : !x, !x
  return %y : !x
}

// -----

!x = !aten.tensor<[100, 200], f32, "hpu">
!y = !aten.tensor<[200, 100], f32, "hpu">

// CHECK-LABEL: func @dma_transposes(
// CHECK:       %[[FROM:.+]] = hpu.view {{.*}}[200, 100] by [1, 200]
// CHECK:       %[[TO:.+]] = hpu.view {{.*}}[200, 100] by [100, 1]
// CHECK:       hpu.dma %[[FROM]] to %[[TO]]
func.func @dma_transposes(%x: !x) -> !y {
  %y = aten.t %x : !x
  return %y : !y
}
