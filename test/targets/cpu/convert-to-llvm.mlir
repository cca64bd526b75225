// RUN: atenc-opt %s --cpu-convert-to-llvm | FileCheck %s

// CHECK: llvm.func @kernel(
// CHECK:   llvm.cond_br
// CHECK:   llvm.fneg

module {
  module @cpu {
    module {
      func.func @kernel(%x: f32, %flips: i1) -> f32 {
        %y = scf.if %flips -> f32 {
          %negated = arith.negf %x : f32
          scf.yield %negated : f32
        } else {
          scf.yield %x : f32
        }
        return %y : f32
      }
    }
  }
}
