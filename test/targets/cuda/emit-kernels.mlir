// RUN: atenc-opt %s --aten-cuda-pipeline --cuda-choose-schedules --cuda-emit-kernels | atenc-opt \
// RUN:   | FileCheck %s
// RUN: not atenc-opt %s --aten-cuda-pipeline --cuda-emit-kernels 2>&1 | FileCheck %s --check-prefix=EARLY

// A matmul has one phase for cuBLASLt and one for a machine without it. A sort is generated code.
// CHECK:      kernel.launch(%arg0) on "cuda" [#kernel.phase<entry = "kernel0_0", {{.*}}entry = "kernel0_1"
// CHECK:      kernel.launch({{.*}}) on "cuda" [#kernel.phase<entry = "kernel1_0"
// CHECK:      gpu.module @kernel0
// CHECK-SAME:   symbol = "kernel0_0", when = with_library, gemm =
// CHECK-SAME:   symbol = "kernel0_1", when = without_library
// CHECK:        gpu.func @kernel0_1(
// CHECK:      gpu.module @kernel1
// CHECK:        gpu.barrier

// EARLY: --cuda-choose-schedules must run first

!x = !aten.tensor<[64, 64], f32, "cuda">
!order = !aten.tensor<[64, 64], i64, "cuda">

func.func @main(%x: !x) -> !order {
  %y = aten.mm %x, %x : !x, !x
  %order = aten.argsort %y : !x
  return %order : !order
}
