// RUN: atenc-opt %s --aten-decompose --aten-fuse --cpu-choose-vector-loops=cpu=x86-64-v3 | FileCheck %s

// Vectors follow the loop along which memory is contiguous.

!x = !aten.tensor<[256, 256], f32, "cpu">
!sums = !aten.tensor<[256], f32, "cpu">

// CHECK-LABEL: func @along_rows(
// CHECK:         kernel.call{{.*}} #cpu.vectorize<sweeps>
func.func @along_rows(%x: !x) -> !sums {
  %sums = aten.sum %x {dim = [1]} : !x
  return %sums : !sums
}

// CHECK-LABEL: func @along_columns(
// CHECK:         kernel.call{{.*}} #cpu.vectorize<domain>
func.func @along_columns(%x: !x) -> !sums {
  %sums = aten.sum %x {dim = [0]} : !x
  return %sums : !sums
}
