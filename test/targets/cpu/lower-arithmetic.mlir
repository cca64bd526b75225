// RUN: atenc-opt %s --cpu-lower-arithmetic | FileCheck %s

// A float that no integer can hold must not give poison.
// CHECK:     arith.select

module {
  module @cpu {
    module {
      func.func @kernel(%x: f32) -> i64 {
        %y = arith.fptosi %x : f32 to i64
        return %y : i64
      }
    }
  }
}
