// RUN: atenc-opt %s --aten-hpu-sim-pipeline --hpu-launch-recipes --mlir-print-local-scope | FileCheck %s

// CHECK-NOT: kernel.group
// CHECK:     kernel.launch(%arg0) on "hpu" [#kernel.phase<entry = "recipe0", tasks = 1{{.*}}sizes = [{{.*}}"n"
// CHECK:     hpu.recipe

#n = #aten.int<symbol "n" min 2>
!x = !aten.tensor<[#n], f32, "cpu">

func.func @main(%x: !x) -> !x {
  %y = aten.neg %x : !x
  return %y : !x
}
