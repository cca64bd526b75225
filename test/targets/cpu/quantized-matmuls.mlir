// RUN: atenc compile %s --cpu znver4 --emit asm -o - | FileCheck %s --check-prefix=VNNI512
// RUN: atenc compile %s --cpu alderlake --emit asm -o - | FileCheck %s --check-prefix=VNNI256
// RUN: atenc compile %s --cpu alderlake --emit llvm -o - | FileCheck %s --check-prefix=ORDER
// RUN: atenc compile %s --cpu x86-64-v3 --emit asm -o - | FileCheck %s --check-prefix=AVX2

// VNNI512: vpdpbusd {{.*}}%zmm
// VNNI256: {vex} vpdpbusd {{.*}}%ymm

// The unsigned factor, which is the broadcast activation, comes first.
// ORDER: [[SPLAT:%[0-9]+]] = shufflevector <8 x i32> {{.*}} zeroinitializer
// ORDER: [[BYTES:%[0-9]+]] = bitcast <8 x i32> [[SPLAT]] to <32 x i8>
// ORDER: @llvm.x86.avx512.vpdpbusd.256(<8 x i32> %{{[0-9]+}}, <32 x i8> [[BYTES]], <32 x i8>

// Pairs of full bytes would saturate.
// AVX2-NOT: vpmaddubsw
// AVX2: vpmaddwd
// AVX2-NOT: vpmaddubsw

!x = !aten.tensor<[24, 64], u8, "cpu">
!w = !aten.tensor<[64, 32], i8, "cpu">

func.func @main(%x: !x, %w: !w) -> !aten.tensor<[24, 32], i32, "cpu"> {
  %y = aten._int_mm %x, %w : !x, !w
  return %y : !aten.tensor<[24, 32], i32, "cpu">
}
