// REQUIRES: libdevice
// RUN: atenc compile %s --target cuda --emit ptx -o %t.ptx
// RUN: FileCheck %s < %t.ptx
// RUN: %if ptxas %{ ptxas -arch=sm_80 %t.ptx -o %t.cubin && ptxas -arch=sm_90 %t.ptx -o %t.cubin %}

// CHECK:     .entry kernel0_0(
// CHECK:     atom.{{.*}}cas

#s0 = #aten.int<symbol "s0" min 1>
!x = !aten.tensor<[#s0, 8], f32, "cpu">
!mask = !aten.tensor<[#s0, 8], bool, "cpu">

func.func @main(%x: !x, %mask: !mask, %source: !x) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
  return %result : !x
}
