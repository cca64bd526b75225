// RUN: rm -rf %t && atenc-opt %s --aten-cpu-pipeline --cpu-choose-vector-loops --cpu-emit-kernels -o %t.mlir
// RUN: atenc-opt %t.mlir --cpu-find-cached-code | FileCheck %s --check-prefix=OFF
// RUN: atenc-opt %t.mlir --cpu-find-cached-code=folder=%t | FileCheck %s --check-prefix=MISS

// test/compiler/CacheTest.cpp has the hits, since only the program that stored an entry finds it.
// OFF-NOT:   cpu.cached
// MISS:      module attributes {cpu.cached = #cpu.cached<key = "{{[0-9A-F]+}}">}
// MISS-NEXT:   func.func @kernel0_phase0(

!x = !aten.tensor<[64], f32, "cpu">

func.func @main(%x: !x) -> !x {
  %y = aten.neg %x : !x
  return %y : !x
}
