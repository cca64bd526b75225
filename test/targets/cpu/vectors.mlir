// The running count of a mask indexes one vector load and a permute, at each vector width.
// RUN: env ATENC_CPU=x86-64-v3 atenc compile %s --emit asm -o - | FileCheck %s --check-prefix=AVX2
// RUN: env ATENC_CPU=x86-64-v4 atenc compile %s --emit asm -o - | FileCheck %s --check-prefix=AVX512

// AVX2:   kernel0_phase0:
// AVX2:     popcnt
// AVX2:   kernel0_phase1:
// AVX2:     vperm{{ps|d}} {{.*}}%ymm
// AVX512: kernel0_phase1:
// AVX512:   vperm{{ps|d}} {{.*}}%zmm

!x = !aten.tensor<[1048576], f32, "cpu">
!mask = !aten.tensor<[1048576], bool, "cpu">

func.func @main(%x: !x, %mask: !mask, %source: !x) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
  return %result : !x
}
