// RUN: atenc-opt %s --aten-lay-out-weights | FileCheck %s

// Gaps close, and the order of dimensions stays. Windows that overlap are smaller as they are.
// CHECK: key = "sliced", {{.*}}stride = [1, 4]
// CHECK: key = "unfolded", {{.*}}stride = [1, 1]

!x = !aten.tensor<[4, 4], f32, "cpu">

func.func @main() -> (!x, !x) {
  %sliced = aten.weight {key = "sliced", size = [4, 4], stride = [2, 100], dtype = "f32", device = "cpu"}
  %unfolded = aten.weight {key = "unfolded", size = [4, 4], stride = [1, 1], dtype = "f32", device = "cpu"}
  return %sliced, %unfolded : !x, !x
}
