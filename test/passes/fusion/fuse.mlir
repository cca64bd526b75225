// RUN: atenc-opt %s --aten-functionalize --aten-decompose --aten-fuse --split-input-file \
// RUN:   | atenc-opt --split-input-file | FileCheck %s

#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0, 8], f32, "cpu">
!mask = !aten.tensor<[#s0, 1], bool, "cpu">
!source = !aten.tensor<[5, 8], f32, "cpu">

// CHECK-LABEL: func @masked_scatter_is_one_kernel_that_stores_no_index(
// CHECK-NEXT:    kernel.call({{.*}}) over ()
// CHECK:           kernel.sweep over (r0 < #s0, r1 < 8)
// CHECK:             %[[COUNT:.+]] = kernel.scan %{{.*}} by add
// CHECK:             %[[POSITION:.+]] = arith.subi %[[COUNT]]
// CHECK:             %[[IN_RANGE:.+]] = arith.cmpi ult, %[[POSITION]]
// CHECK:             kernel.check {{.*}}'source' has {bound} elements
// CHECK:             kernel.load {{.*}} if %[[IN_RANGE]]
// CHECK:             kernel.store {{.*}} : <f32,
// CHECK-NOT:     kernel.call
func.func @masked_scatter_is_one_kernel_that_stores_no_index(%x: !x, %mask: !mask, %source: !source) -> !x {
  %result = aten.masked_scatter %x, %mask, %source : !x, !mask, !source
  return %result : !x
}

// -----

!x = !aten.tensor<[4, 6], f32, "cpu">
!t = !aten.tensor<[6, 4], f32, "cpu">
!flat = !aten.tensor<[24], f32, "cpu">

// CHECK-LABEL: func @views_become_linear_indices(
// CHECK-NEXT:    kernel.call(%{{.*}}) over (i0 < 6, i1 < 4)
// CHECK:           kernel.index i0 + 6 * i1
// CHECK:           kernel.index 4 * i0 + i1
// CHECK-NOT:     kernel.call
func.func @views_become_linear_indices(%x: !x) -> !flat {
  %t = aten.permute %x {dims = [1, 0]} : !x
  %flat = aten.view %t {size = [-1]} : !t
  %negated = aten.neg %flat : !flat
  return %negated : !flat
}

// CHECK-LABEL: func @contiguous_loops_merge(
// CHECK-NEXT:    kernel.call(%{{.*}}) over (i0 < 24)
func.func @contiguous_loops_merge(%x: !x) -> !x {
  %square = aten.mul %x, %x : !x, !x
  return %square : !x
}

// CHECK-LABEL: func @softmax_is_three_sweeps_of_one_kernel(
// CHECK-NEXT:    kernel.call(%{{.*}}) over (i0 < 4)
// CHECK:           kernel.sweep over (r0 < 6) by max
// CHECK:           kernel.sweep over (r0 < 6) by add
// CHECK:           arith.divf
// CHECK:           kernel.sweep over (r0 < 6)
// CHECK-NOT:     kernel.call
func.func @softmax_is_three_sweeps_of_one_kernel(%x: !x) -> !x {
  %result = aten.softmax %x {dim = -1} : !x
  return %result : !x
}

// CHECK-LABEL: func @value_that_two_kernels_need_is_stored_once(
// CHECK:         %[[SHARED:.+]] = kernel.call
// CHECK:           math.exp
// CHECK:         kernel.call(%[[SHARED]])
// CHECK-NOT:       math.exp
// CHECK:         kernel.call(%[[SHARED]])
// CHECK-NOT:       math.exp
func.func @value_that_two_kernels_need_is_stored_once(%x: !x) -> (!x, !x) {
  %shared = aten.exp %x : !x
  %negated = aten.neg %shared : !x
  %root = aten.sqrt %shared : !x
  return %negated, %root : !x, !x
}

// CHECK-LABEL: func @mutated_input_is_written_in_place(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    kernel.call() into %[[X]]
// CHECK-NOT:     kernel.call
func.func @mutated_input_is_written_in_place(%x: !x) {
  %updated = aten.neg_ %x : !x
  return
}

// -----

!x = !aten.tensor<[6, 6], f32, "cpu">
!bias = !aten.tensor<[6], f32, "cpu">

// CHECK-LABEL: func @write_that_reads_other_elements_goes_through_a_buffer(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[NEW:.+]] = kernel.call(%[[X]]) over
// CHECK:         kernel.call(%[[NEW]]) into %[[X]]
func.func @write_that_reads_other_elements_goes_through_a_buffer(%x: !x) {
  %t = aten.permute %x {dims = [1, 0]} : !x
  %negated = aten.neg %t : !x
  %updated = aten.copy_ %x, %negated : !x, !x
  return
}

// CHECK-LABEL: func @bias_and_activation_are_a_matmuls_epilogue(
// CHECK-NEXT:    kernel.call({{.*}}) over (i0 < 6, i1 < 6)
// CHECK:           %[[SUM:.+]] = kernel.contract %{{.*}}[6 * i0 + k], %{{.*}}[6 * i1 + k] over (k < 6)
// CHECK:           arith.addf
// CHECK:           math.tanh
// CHECK-NOT:     kernel.call
func.func @bias_and_activation_are_a_matmuls_epilogue(%x: !x, %weight: !x, %bias: !bias) -> !x {
  %linear = aten.linear %x, %weight, %bias : !x, !x, !bias
  %result = aten.tanh %linear : !x
  return %result : !x
}

// CHECK-LABEL: func @norm_after_a_matmul_is_one_more_kernel(
// CHECK:           kernel.contract
// CHECK:           arith.addf
// CHECK:         kernel.call
// CHECK-COUNT-3:   kernel.sweep
// CHECK-NOT:     kernel.call
func.func @norm_after_a_matmul_is_one_more_kernel(%x: !x, %weight: !x, %bias: !bias) -> !x {
  %linear = aten.linear %x, %weight, %bias : !x, !x, !bias
  %sum = aten.add %linear, %x : !x, !x
  %result = aten.layer_norm %sum, %bias, %bias {normalized_shape = [6]} : !x, !bias, !bias
  return %result : !x
}

// -----

!table = !aten.tensor<[10, 4], f32, "cpu">
!ids = !aten.tensor<[3], i64, "cpu">
!rows = !aten.tensor<[3, 4], f32, "cpu">
!row = !aten.tensor<[1, 4], f32, "cpu">

// CHECK-LABEL: func @check_sees_the_elements_that_a_slice_skips(
// CHECK-NEXT:    kernel.call({{.*}}) over (i0 < 3, i1 < 4)
// CHECK:           kernel.check
func.func @check_sees_the_elements_that_a_slice_skips(%table: !table, %ids: !ids) -> !row {
  %rows = aten.embedding %table, %ids : !table, !ids
  %first = aten.slice %rows {end = 1} : !rows
  return %first : !row
}

// CHECK-LABEL: func @check_outlives_its_unused_result(
// CHECK:         kernel.check
func.func @check_outlives_its_unused_result(%table: !table, %ids: !ids) {
  %rows = aten.embedding %table, %ids : !table, !ids
  return
}
