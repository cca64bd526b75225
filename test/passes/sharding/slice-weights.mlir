// RUN: atenc-opt %s --aten-decompose --aten-propagate-placements --aten-partition=rank=1 -o %t
// RUN: FileCheck %s --check-prefix=BEFORE < %t
// RUN: atenc-opt %t --aten-slice-weights | FileCheck %s

// BEFORE: aten.weight {{.*}}dist.whole = [9, 4]
// CHECK:  aten.weight {device = "cpu", dtype = "f32", key = "table part", size = [4, 4]

!x = !aten.tensor<[9, 4], f32, "cpu">

func.func @main() -> !x attributes {dist.mesh = [2]} {
  %table = aten.weight {key = "table", size = [9, 4], dtype = "f32", device = "cpu",
                        dist.placement = #dist.placed<shard 0>}
  %negated = aten.neg %table : !x
  return %negated : !x
}
