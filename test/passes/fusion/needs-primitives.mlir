// RUN: atenc-opt %s --aten-fuse --verify-diagnostics

!x = !aten.tensor<[4], f32, "cpu">

func.func @composite_op_is_refused(%x: !x) -> !x {
  // expected-error @below {{aten.sigmoid: is not a primitive, so --aten-decompose must run first}}
  %result = aten.sigmoid %x : !x
  return %result : !x
}
