// REQUIRES: libdevice
// RUN: split-file %s %t
// DEFINE: %{case} =
// DEFINE: %{check} = atenc compile %t/%{case}.mlir --emit ptx -o %t/%{case}.ptx \
// DEFINE:   && FileCheck %t/%{case}.mlir < %t/%{case}.ptx
// REDEFINE: %{case} = vectors
// RUN: %{check}
// REDEFINE: %{case} = softmax
// RUN: %{check}
// REDEFINE: %{case} = transpose
// RUN: %{check}
// REDEFINE: %{case} = wide
// RUN: %{check}
// REDEFINE: %{case} = scan
// RUN: %{check}
// RUN: %if ptxas %{ ptxas -arch=sm_90 %t/scan.ptx -o %t/scan.cubin %}

//--- vectors.mlir
// CHECK: ld.global.nc.v4.b32
// CHECK: st.global.v4.b32
!x = !aten.tensor<[4096], f32, "cpu">
func.func @main(%x: !x) -> !x {
  %result = aten.erf %x : !x
  return %result : !x
}

//--- softmax.mlir
// A row is read once, and stays in registers.
// CHECK:     ld.global.nc.v4.b32
// CHECK-NOT: ld.global
// CHECK:     shfl.sync.bfly
// CHECK-NOT: {{ld.global|\.entry}}
!x = !aten.tensor<[64, 128], f32, "cpu">
func.func @main(%x: !x) -> !x {
  %result = aten.softmax %x {dim = -1} : !x
  return %result : !x
}

//--- transpose.mlir
// CHECK: ld.global.nc.v4.b32
// CHECK: st.shared
// CHECK: bar.sync
// CHECK: ld.shared
// CHECK: st.global.v4.b32
!x = !aten.tensor<[256, 256], f32, "cpu">
func.func @main(%x: !x) -> !x {
  %turned = aten.permute %x {dims = [1, 0]} : !x
  return %turned : !x
}

//--- wide.mlir
// Of 2^33 elements, a position needs 64 bits.
// CHECK:     %ctaid.x
// CHECK-NOT: {{(shl|add|mad|mul)\.(lo\.)?[bsu]32}}
// CHECK:     st.global
!x = !aten.tensor<[8589934592], f32, "cpu">
func.func @main(%x: !x) -> !x {
  %result = aten.neg %x : !x
  return %result : !x
}

//--- scan.mlir
// A block takes a ticket, posts its total, looks back, and can record a failed check.
// CHECK: atom.{{.*}}add
// CHECK: st.relaxed.gpu
// CHECK: ld.relaxed.gpu
// CHECK: atom.{{.*}}cas
#s0 = #aten.int<symbol "s0" min 1>
!x = !aten.tensor<[#s0, 8], f32, "cpu">
!mask = !aten.tensor<[#s0, 8], bool, "cpu">
func.func @main(%x: !x, %mask: !mask, %source: !x) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !x
  return %result : !x
}
