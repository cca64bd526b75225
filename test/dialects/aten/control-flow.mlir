// RUN: atenc-opt %s --split-input-file --verify-diagnostics | atenc-opt --split-input-file | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
#n0 = #aten.int<symbol "n0" min 1 max 64>
!x = !aten.tensor<[#s0], f32, "cpu">
!pair = !aten.tensor<[2], f32, "cpu">
!either = !aten.tensor<[#n0], f32, "cpu">

// CHECK-LABEL: func @regions_survive_a_round_trip(
// CHECK:         %[[LAST:.+]] = aten.while_loop(%arg0)
// CHECK:           aten.continue_if {condition = 0 : i64}
// CHECK:         aten.cond {aten.symbols = [#n0], condition = {{.*}} then {
// CHECK-NEXT:      aten.yield %[[LAST]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      aten.yield %arg1
func.func @regions_survive_a_round_trip(%x: !x, %pair: !pair) -> !either {
  %last = aten.while_loop(%x) : (!x) -> !x test {
  ^bb0(%carried: !x):
    aten.continue_if {condition = 0}
  } do {
  ^bb0(%carried: !x):
    aten.yield %carried : !x
  }
  %result = aten.cond {condition = #aten.int<le(#s0, 4)>, aten.symbols = [#n0]} -> !either then {
    aten.yield %last : !x
  } else {
    aten.yield %pair : !pair
  }
  return %result : !either
}

// -----

!x = !aten.tensor<[3], f32, "cpu">
!pair = !aten.tensor<[2], f32, "cpu">

func.func @sizes_that_differ_need_a_symbol(%x: !x, %pair: !pair) {
  // expected-error @below {{expects a region to yield f32[3] on cpu, but has f32[2] on cpu}}
  %result = aten.cond {condition = 1} -> !x then {
    aten.yield %x : !x
  } else {
    aten.yield %pair : !pair
  }
  return
}

// -----

!x = !aten.tensor<[3], f32, "cpu">
!pair = !aten.tensor<[2], f32, "cpu">

func.func @a_carried_type_never_changes(%x: !x, %pair: !pair) {
  // expected-error @below {{expects the body to yield f32[3] on cpu, but has f32[2] on cpu}}
  %last = aten.while_loop(%x) : (!x) -> !x test {
  ^bb0(%carried: !x):
    aten.continue_if {condition = 0}
  } do {
  ^bb0(%carried: !x):
    aten.yield %pair : !pair
  }
  return
}

// -----

func.func @a_test_ends_with_its_condition() {
  // expected-error @below {{expects a region to end with aten.continue_if}}
  aten.while_loop() : () -> () test {
    aten.yield
  } do {
    aten.yield
  }
  return
}
