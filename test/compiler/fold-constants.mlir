// RUN: atenc-opt %s --aten-decompose --aten-fuse --kernel-fold-constants | FileCheck %s

// The kernel that reads only the weight becomes a weight, and the matmul stays.
// CHECK-NOT: key = "w"
// CHECK:     %[[FOLDED:.+]] = aten.weight {{.*}}key = "folded 0"
// CHECK:     kernel.call(%arg0, %[[FOLDED]])
// CHECK-NOT: math.exp

!x = !aten.tensor<[8, 8], f32, "cpu">

func.func @main(%x: !x) -> !x {
  %weight = aten.weight {key = "w", size = [8, 8], dtype = "f32", device = "cpu"}
  %scaled = aten.exp %weight : !x
  %y = aten.mm %x, %scaled : !x, !x
  return %y : !x
}
