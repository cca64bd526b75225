// RUN: atenc-opt %s --hpu-overlap --hpu-synchronize | FileCheck %s
// RUN: atenc-opt %s --hpu-synchronize | FileCheck %s --check-prefix=SERIAL

!matrix = !kernel.buffer<f32, 16>
#start = #aten.int<symbol "start" min 0>

// The second copy shares nothing with the product, so it waits for nothing.
// CHECK-LABEL: hpu.recipe overlapped
// CHECK:         hpu.dma
// CHECK-NEXT:    hpu.signal "dma", 0
// CHECK-NEXT:    hpu.wait "mme", 0
// CHECK-NEXT:    hpu.mme
// CHECK-NEXT:    hpu.dma
// CHECK-NEXT:  }

// SERIAL:      hpu.mme
// SERIAL-NEXT: hpu.signal "mme", 0
// SERIAL-NEXT: hpu.wait "dma", 0
// SERIAL-NEXT: hpu.dma
hpu.recipe {
^bb0(%in: !matrix, %product: !matrix, %copy: !matrix):
  %staged = hpu.alloc sram at 0 : !matrix
  %0 = hpu.view %in[0] [4, 4] by [4, 1] : !matrix
  %1 = hpu.view %staged[0] [4, 4] by [4, 1] : !matrix
  %2 = hpu.view %product[0] [4, 4] by [4, 1] : !matrix
  %3 = hpu.view %copy[0] [4, 4] by [4, 1] : !matrix
  hpu.dma %0 to %1 : <f32>
  hpu.mme %1, %1 into %2 : <f32> -> <f32>
  hpu.dma %0 to %3 : <f32>
}

// With two copies, the next tile is fetched while this one is multiplied.
// CHECK-LABEL: hpu.recipe overlapped
// CHECK:         %[[TILE:.+]] = hpu.alloc sram at 0 {copies = 2
// CHECK:         hpu.wait "dma", 2 for %[[TILE]]
// CHECK-NEXT:    hpu.dma
// CHECK-NEXT:    hpu.signal "dma", 0 for %[[TILE]]
// CHECK-NEXT:    hpu.wait "mme", 0 for %[[TILE]]
// CHECK-NEXT:    hpu.mme
// CHECK-NEXT:    hpu.signal "mme", 2 for %[[TILE]]
hpu.recipe {
^bb0(%in: !matrix, %weight: !matrix, %out: !matrix):
  hpu.tiles(#start, 2) in 8 by 2 {
    %staged = hpu.alloc sram at 0 : !matrix
    %0 = hpu.view %in[2 * #start] [2, 2] by [2, 1] : !matrix
    %1 = hpu.view %staged[0] [2, 2] by [2, 1] : !matrix
    %2 = hpu.view %weight[0] [2, 2] by [2, 1] : !matrix
    %3 = hpu.view %out[2 * #start] [2, 2] by [2, 1] : !matrix
    hpu.dma %0 to %1 : <f32>
    hpu.mme %1, %2 into %3 : <f32> -> <f32>
  }
}
