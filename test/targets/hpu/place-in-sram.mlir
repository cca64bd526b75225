// RUN: atenc-opt %s --hpu-overlap --hpu-place-in-sram --hpu-plan-workspace | FileCheck %s

!whole = !kernel.buffer<f32, 8388608>

// Each takes 32 of the 48 MiB, and the first is needed until the second is complete.
// CHECK-LABEL: hpu.recipe overlapped workspace 33554432 {
// CHECK:         hpu.alloc sram at 0 :
// CHECK-NEXT:    hpu.alloc at 0 :
// CHECK-NEXT:    hpu.alloc sram at 0 :
hpu.recipe {
^bb0(%in: !whole, %out: !whole):
  %first = hpu.alloc : !whole
  %second = hpu.alloc : !whole
  %third = hpu.alloc : !whole
  %0 = hpu.view %in[0] [8388608] by [1] : !whole
  %1 = hpu.view %first[0] [8388608] by [1] : !whole
  %2 = hpu.view %second[0] [8388608] by [1] : !whole
  %3 = hpu.view %third[0] [8388608] by [1] : !whole
  %4 = hpu.view %out[0] [8388608] by [1] : !whole
  hpu.dma %0 to %1 : <f32>
  hpu.dma %1 to %2 : <f32>
  hpu.dma %2 to %3 : <f32>
  hpu.dma %3 to %4 : <f32>
}

!tall = !kernel.buffer<bf16, 262144>
!square = !kernel.buffer<bf16, 4096>
#start = #aten.int<symbol "start" min 0>

// What every tile reads is fetched once, and what one tile reads once stays in HBM.
// CHECK-LABEL: hpu.recipe overlapped workspace 0 {
// CHECK-NEXT:  ^bb0(%[[X:[^:]+]]:
// CHECK-NEXT:    %[[COPY:.+]] = hpu.alloc sram at 0 : <bf16, 4096>
// CHECK:         hpu.dma
// CHECK-NEXT:    hpu.tiles
// CHECK-DAG:       %[[LHS:.+]] = hpu.view %[[X]]
// CHECK-DAG:       %[[RHS:.+]] = hpu.view %[[COPY]]
// CHECK:           hpu.mme %[[LHS]], %[[RHS]]
hpu.recipe {
^bb0(%x: !tall, %w: !square, %y: !tall):
  hpu.tiles(#start, 1024) in 4096 by 1024 {
    %lhs = hpu.view %x[64 * #start] [1024, 64] by [64, 1] : !tall
    %rhs = hpu.view %w[0] [64, 64] by [64, 1] : !square
    %into = hpu.view %y[64 * #start] [1024, 64] by [64, 1] : !tall
    hpu.mme %lhs, %rhs into %into : <bf16> -> <bf16>
  }
}
