// RUN: atenc-opt %s --aten-decompose --aten-fuse -o %t
// RUN: atenc-opt %t --cpu-tile-matmuls=cpu=x86-64-v3 | FileCheck %s --check-prefix=AVX2
// RUN: atenc-opt %t --cpu-tile-matmuls=cpu=x86-64-v4 | FileCheck %s --check-prefix=AVX512
// RUN: atenc-opt %t --cpu-tile-matmuls=cpu=cooperlake | atenc-opt | FileCheck %s --check-prefix=BF16

// AVX2:   #cpu.tile<row = "i0", column = "i1", rows = 6, columns = 16, transposed = false, paired = false>
// AVX512: #cpu.tile<row = "i0", column = "i1", rows = 12, columns = 32, transposed = false, paired = false>
// BF16:   #cpu.tile<{{.*}} paired = true>

!x = !aten.tensor<[48, 512], bf16, "cpu">
!weight = !aten.tensor<[512, 512], bf16, "cpu">
!y = !aten.tensor<[48, 512], bf16, "cpu">

func.func @main(%x: !x, %weight: !weight) -> !y {
  %none = aten.none
  %y = aten.linear %x, %weight, %none : !x, !weight, !aten.none
  return %y : !y
}
