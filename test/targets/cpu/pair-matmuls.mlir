// RUN: env ATENC_CPU=x86-64-v3 atenc-opt %s --aten-cpu-pipeline --cpu-pair-matmuls | FileCheck %s

// The first two matmuls read only inputs. The third reads their results.
// CHECK:     kernel.call(%arg0, %arg1) {{.*}}kernel.runs_with_next
// CHECK-NOT: kernel.runs_with_next

!x = !aten.tensor<[8, 8], f32, "cpu">

func.func @main(%x: !x, %a: !x, %b: !x) -> !x {
  %query = aten.mm %x, %a : !x, !x
  %key = aten.mm %x, %b : !x, !x
  %scores = aten.mm %query, %key : !x, !x
  return %scores : !x
}
