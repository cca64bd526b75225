// RUN: atenc-opt %s --split-input-file --aten-decompose --aten-derive-random-keys | FileCheck %s

!x = !aten.tensor<[8], f32, "cpu">

// CHECK-LABEL: func @counts_its_calls_in_the_random_state
// CHECK: %[[STATE:.*]] = aten.weight {{.*}}key = "random state"
// CHECK-NOT: aten.prim_random_key
// CHECK: aten.copy_ %[[STATE]]
// CHECK-NEXT: return
func.func @counts_its_calls_in_the_random_state(%x: !x) -> !x {
  %result = aten.dropout %x {p = 0.5, train = true} : !x
  return %result : !x
}

// -----

!x = !aten.tensor<[8], f32, "cpu">
!key = !aten.tensor<[], i64, "cpu">

// CHECK-LABEL: func @needs_no_state_with_a_given_key
// CHECK-NOT: {{aten.weight|random_key}}
// CHECK: return
func.func @needs_no_state_with_a_given_key(%x: !x, %key: !key) -> !x {
  aten.prim_use_random_key %key : !key
  %result = aten.rand_like %x : !x
  return %result : !x
}
