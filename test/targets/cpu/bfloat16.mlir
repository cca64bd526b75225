// A product of bf16 uses the instruction for it where there is one, and widens elsewhere.
// RUN: env ATENC_CPU=cooperlake atenc compile %s --emit asm -o - | FileCheck %s --check-prefix=PAIRS
// RUN: env ATENC_CPU=x86-64-v4 atenc compile %s --emit asm -o - | FileCheck %s --check-prefix=WIDE \
// RUN:   --implicit-check-not=vdpbf16ps

// PAIRS: vdpbf16ps {{.*}}%zmm
// WIDE:  vfmadd{{.*}}%zmm

!x = !aten.tensor<[48, 512], bf16, "cpu">
!weight = !aten.tensor<[512, 512], bf16, "cpu">

func.func @main(%x: !x, %weight: !weight) -> !x {
  %none = aten.none
  %result = aten.linear %x, %weight, %none : !x, !weight, !aten.none
  return %result : !x
}
