// RUN: atenc-opt %s --cpu-lower-halves=cpu=x86-64-v3 | FileCheck %s

// CHECK: func @kernel(%{{.*}}: vector<8xi16>) -> vector<8xi16>
// CHECK:   arith.mulf {{.*}} : vector<8xf32>

module {
  module @cpu {
    module {
      func.func @kernel(%x: vector<8xbf16>) -> vector<8xbf16> {
        %y = arith.mulf %x, %x : vector<8xbf16>
        return %y : vector<8xbf16>
      }
    }
  }
}
