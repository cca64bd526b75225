// RUN: atenc-opt %s --cuda-convert-to-nvvm | FileCheck %s

// CHECK: llvm.func @kernel0_0({{.*}}nvvm.kernel
// CHECK:   nvvm.read.ptx.sreg.tid.x
// CHECK:   nvvm.barrier

module {
  module @cuda {
    gpu.module @kernel0 {
      gpu.func @kernel0_0(%result: !llvm.ptr<1>) kernel {
        %thread = gpu.thread_id x
        %number = arith.index_castui %thread : index to i32
        llvm.store %number, %result : i32, !llvm.ptr<1>
        gpu.barrier
        gpu.return
      }
    }
  }
}
