// RUN: atenc-opt %s --split-input-file --aten-functionalize --aten-decompose --aten-fuse \
// RUN:   --kernel-write-in-place | FileCheck %s

!cache = !aten.tensor<[100, 64], f32, "cpu">
!row = !aten.tensor<[1, 64], f32, "cpu">
!at = !aten.tensor<[1], i64, "cpu">

// CHECK-LABEL: func @keeps_what_it_overwrites_in_an_input
// CHECK-SAME: (%[[CACHE:[a-z0-9]+]]:
// CHECK-NEXT: %[[OLD:.*]] = kernel.call({{.*}}, %[[CACHE]]) over (i0 < 64)
// CHECK: kernel.on_failure
// CHECK-NEXT: kernel.call({{.*}}, %[[OLD]]) into %[[CACHE]]
// CHECK-NOT: kernel.check
// CHECK: kernel.call({{.*}}) into %[[CACHE]] {{.*}} ordered
// CHECK: kernel.check
// CHECK-NOT: kernel.call
// CHECK: return
func.func @keeps_what_it_overwrites_in_an_input(%cache: !cache, %row: !row, %at: !at) {
  %new = aten.index_copy_ %cache, %at, %row {dim = 0} : !cache, !at, !row
  return
}

// -----

!cache = !aten.tensor<[100, 64], f32, "cpu">
!row = !aten.tensor<[1, 64], f32, "cpu">
!at = !aten.tensor<[1], i64, "cpu">

// CHECK-LABEL: func @copies_an_input_once_for_two_scatters
// CHECK: %[[COPY:.*]] = kernel.call(%arg0) over (i0 < 6400)
// CHECK-NOT: 6400) :
// CHECK: %[[FIRST:.*]] = kernel.call({{.*}}) into %[[COPY]]
// CHECK-NOT: 6400) :
// CHECK: kernel.call({{.*}}) into %[[FIRST]]
func.func @copies_an_input_once_for_two_scatters(%cache: !cache, %row: !row, %at: !at, %other: !at) -> !cache {
  %first = aten.index_copy %cache, %at, %row {dim = 0} : !cache, !at, !row
  %second = aten.index_copy %first, %other, %row {dim = 0} : !cache, !at, !row
  return %second : !cache
}
