// RUN: atenc-opt %s --aten-decompose --aten-fuse --cpu-keep-sweep-values | FileCheck %s

// The sum's sweep stores each exponential, and the last sweep loads it.
// CHECK:     kernel.sweep {{.*}} by add
// CHECK:       %[[EXP:.+]] = math.exp
// CHECK:       kernel.store %[[EXP]], %[[OUT:.+]][
// CHECK:     kernel.sweep
// CHECK-NOT:   math.exp
// CHECK:       kernel.load %[[OUT]][
// CHECK-NOT:   math.exp

!x = !aten.tensor<[8, 256], f32, "cpu">

func.func @main(%x: !x) -> !x {
  %y = aten.softmax %x {dim = -1} : !x
  return %y : !x
}
