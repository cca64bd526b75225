// RUN: env ATENC_CPU=x86-64-v3 atenc-opt %s --aten-cpu-pipeline --cpu-choose-vector-loops --cpu-emit-kernels \
// RUN:   | atenc-opt | FileCheck %s

// Equal kernels share one function, a sort calls the runtime, and a write in place has no result.
// CHECK:      kernel.launch(%arg0) on "cpu" [#kernel.phase<entry = "[[NEG:[^"]+]]"
// CHECK-DAG:  kernel.launch(%arg1) on "cpu" [#kernel.phase<entry = "[[NEG]]"
// CHECK-DAG:  kernel.launch(%arg0) on "cpu" [#kernel.phase<entry = "library.sort.f32"
// CHECK:      kernel.launch({{.*}}%arg1) {{.*}}writes = array<i64: 1>{{.*}} -> ()
// CHECK:      module @cpu
// CHECK:        func.func @[[NEG]](
// CHECK:          arith.negf {{.*}} : vector<{{[0-9]+}}xf32>

!x = !aten.tensor<[64], f32, "cpu">
!order = !aten.tensor<[64], i64, "cpu">

func.func @main(%x: !x, %y: !x) -> (!x, !x, !order) {
  %a = aten.neg %x : !x
  %b = aten.neg %y : !x
  %order = aten.argsort %x : !x
  %written = aten.copy_ %y, %x : !x, !x
  return %a, %b, %order : !x, !x, !order
}
