// RUN: atenc-opt %s --aten-functionalize --split-input-file --verify-diagnostics | FileCheck %s

#s0 = #aten.int<symbol "s0" min 0 max 1>
!x = !aten.tensor<[4], f32, "cpu">
!half = !aten.tensor<[2], f32, "cpu">

// CHECK-LABEL: func @a_branch_sees_earlier_writes_and_makes_its_own(
// CHECK:         %[[DOUBLED:.+]] = aten.add
// CHECK:         %[[HALF:.+]] = aten.slice %[[DOUBLED]]
// CHECK:         aten.cond
// CHECK-NEXT:      %[[LOCAL:.+]] = aten.neg %[[HALF]]
// CHECK-NEXT:      %[[PRODUCT:.+]] = aten.mul %[[LOCAL]], %[[HALF]]
// CHECK-NEXT:      aten.yield %[[PRODUCT]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      aten.yield %[[HALF]]
func.func @a_branch_sees_earlier_writes_and_makes_its_own(%x: !x) -> !half {
  %half = aten.slice %x {end = 2} : !x
  %doubled = aten.add_ %x, %x : !x, !x
  %result = aten.cond {condition = #s0} -> !half then {
    %local = aten.neg %half : !half
    %product = aten.mul_ %local, %half : !half, !half
    aten.yield %local : !half
  } else {
    aten.yield %half : !half
  }
  return %result : !half
}

// -----

#s0 = #aten.int<symbol "s0" min 0 max 1>
!x = !aten.tensor<[4], f32, "cpu">

func.func @a_branch_may_not_write_outside_itself(%x: !x) {
  %outer = aten.neg %x : !x
  aten.cond {condition = #s0} then {
    // expected-error @below {{unsupported: a write, inside a branch or a loop, to a tensor that it did not make}}
    %doubled = aten.add_ %outer, %x : !x, !x
    aten.yield
  } else {
    aten.yield
  }
  return
}
