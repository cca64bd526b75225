// RUN: atenc-opt %s --aten-hpu-sim-pipeline | atenc-opt | FileCheck %s --check-prefix=DIALECT
// RUN: atenc compile %s --target hpu-sim --emit asm -o - | FileCheck %s

// DIALECT: hpu.recipe overlapped
// DIALECT:   hpu.scan {{.*}} by add

// Each core counts its chunk, one scan runs across the cores, and each core scans its chunk.
// CHECK:      recipe0:
// CHECK-NEXT:   tpc program0 $[{{.*}}n + 23, 24
// CHECK:          out i64[24] strides [1] at sram
// CHECK:        tpc program1
// CHECK:      program2,
// CHECK:        spread
// CHECK:          loop
// CHECK:            v.scan.i64 {{.*}} by add

// The last kernel is pointwise, and checks the source's length because a load cannot fault.
// CHECK:      program3, 64 lanes:
// CHECK-NOT:    scan
// CHECK:        v.check
// CHECK:        v.gather.f32
// CHECK:        v.select.f32
// CHECK:        v.store.f32

#n = #aten.int<symbol "n" min 1>
!x = !aten.tensor<[#n], f32, "cpu">
!mask = !aten.tensor<[#n], bool, "cpu">

func.func @main(%x: !x, %mask: !mask, %source: !x) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
  return %result : !x
}
