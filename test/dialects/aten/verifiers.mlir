// RUN: atenc-opt %s --split-input-file --verify-diagnostics -o /dev/null

!cuda = !aten.tensor<[8], f32, "cuda">
!hpu = !aten.tensor<[8], f32, "hpu">
func.func @two_devices(%x: !cuda, %y: !hpu) {
  // expected-error @below {{aten.add: expects 'other' to be on cuda or a 0-d cpu tensor, but it is 1-d on hpu}}
  %sum = aten.add %x, %y : !cuda, !hpu -> !cuda
  return
}

// -----

!cuda = !aten.tensor<[8], f32, "cuda">
!one = !aten.tensor<[1], f32, "cpu">
func.func @cpu_vector_is_not_a_scalar(%x: !cuda, %y: !one) {
  // expected-error @below {{expects 'other' to be on cuda or a 0-d cpu tensor, but it is 1-d on cpu}}
  %product = aten.mul %x, %y : !cuda, !one -> !cuda
  return
}

// -----

!cuda = !aten.tensor<[8], f32, "cuda">
!mask = !aten.tensor<[8], bool, "cuda">
!scalar = !aten.tensor<[], f32, "cpu">
func.func @not_every_op_takes_a_cpu_scalar(%x: !cuda, %mask: !mask, %source: !scalar) {
  // expected-error @below {{expects 'source' to be on cuda like 'self', but it is on cpu}}
  %result = aten.masked_scatter %x, %mask, %source : !cuda, !mask, !scalar -> !cuda
  return
}

// -----

!f32 = !aten.tensor<[8], f32, "cpu">
!f16 = !aten.tensor<[8], f16, "cpu">
!mask = !aten.tensor<[8], bool, "cpu">
func.func @masked_scatter_source_of_another_dtype(%x: !f32, %mask: !mask, %source: !f16) {
  // expected-error @below {{expects 'source' to have dtype f32 like 'self', but it has f16}}
  %result = aten.masked_scatter %x, %mask, %source : !f32, !mask, !f16 -> !f32
  return
}

// -----

!f32 = !aten.tensor<[8], f32, "cpu">
!one = !aten.tensor<[1], f32, "cpu">
!mask = !aten.tensor<[8], bool, "cpu">
func.func @masked_fill_value_with_a_dimension(%x: !f32, %mask: !mask, %value: !one) {
  // expected-error @below {{expects 'value' to be 0-d, but it is 1-d}}
  %result = aten.masked_fill %x, %mask, %value : !f32, !mask, !one -> !f32
  return
}

// -----

!small = !aten.tensor<[1, 7], f32, "cpu">
!large = !aten.tensor<[3, 7], f32, "cpu">
func.func @copy_source_larger_than_its_destination(%x: !small, %source: !large) {
  // expected-error @below {{aten.copy_: cannot broadcast 'src' of shape [3, 7] to shape [1, 7]}}
  %result = aten.copy_ %x, %source : !small, !large -> !small
  return
}

// -----

!small = !aten.tensor<[1, 7], f32, "cpu">
!large = !aten.tensor<[3, 7], f32, "cpu">
func.func @in_place_result_is_larger(%x: !small, %y: !large) {
  // expected-error @below {{cannot write a result of shape [3, 7] to 'self' of shape [1, 7]}}
  %sum = aten.add_ %x, %y : !small, !large -> !small
  return
}

// -----

!i64 = !aten.tensor<[8], i64, "cpu">
func.func @in_place_result_is_of_a_higher_category(%x: !i64) {
  // expected-error @below {{cannot write a result of dtype f32 to 'self' of dtype i64}}
  %quotient = aten.div_ %x, %x : !i64, !i64 -> !i64
  return
}

// -----

!scalar = !aten.tensor<[], f32, "cpu">
!cuda = !aten.tensor<[], f32, "cuda">
func.func @in_place_result_is_on_another_device(%x: !scalar, %y: !cuda) {
  // expected-error @below {{cannot write a result on cuda to 'self' on cpu}}
  %sum = aten.add_ %x, %y : !scalar, !cuda -> !scalar
  return
}

// -----

!three = !aten.tensor<[3], f32, "cpu">
!four = !aten.tensor<[4], f32, "cpu">
func.func @shapes_do_not_broadcast(%x: !three, %y: !four) {
  // expected-error @below {{cannot broadcast shapes [3] and [4]}}
  %sum = aten.add %x, %y : !three, !four -> !four
  return
}

// -----

!i64 = !aten.tensor<[8], i64, "cpu">
func.func @declared_type_is_not_the_inferred_one(%x: !i64) {
  // expected-error @below {{gives f32[8] on cpu, but is declared to give i64[8] on cpu}}
  %root = aten.sqrt %x : !i64 -> !i64
  return
}
