// RUN: atenc-opt %s --aten-functionalize --split-input-file --verify-diagnostics -o /dev/null

func.func @write_to_an_expansion(%x: !aten.tensor<[3], f32, "cpu">) {
  %rows = aten.expand %x {size = [2, 3]} : !aten.tensor<[3], f32, "cpu">
  // expected-error @below {{aten.neg_: cannot write to an expanded tensor, of shape [2, 3] and strides [0, 1]}}
  %negated = aten.neg_ %rows : !aten.tensor<[2, 3], f32, "cpu">
  return
}

// -----

!part = !aten.tensor<[4], f32, "cpu">
func.func @source_partly_overlaps(%x: !aten.tensor<[5], f32, "cpu">) {
  %early = aten.slice %x {end = -1} : !aten.tensor<[5], f32, "cpu">
  %late = aten.slice %x {start = 1} : !aten.tensor<[5], f32, "cpu">
  // expected-error @below {{aten.copy_: cannot write to a tensor that partly overlaps 'src'}}
  %copied = aten.copy_ %late, %early : !part, !part
  return
}

// -----

!square = !aten.tensor<[3, 3], f32, "cpu">
func.func @source_is_the_transpose(%x: !square) {
  %t = aten.t %x : !square
  // expected-error @below {{aten.add_: cannot write to a tensor that partly overlaps 'other'}}
  %sum = aten.add_ %x, %t : !square, !square
  return
}

// -----

func.func @write_to_overlapping_windows(%x: !aten.tensor<[4], f32, "cpu">) {
  %windows = aten.unfold %x {dimension = 0, size = 2, step = 1} : !aten.tensor<[4], f32, "cpu">
  // expected-error @below {{unsupported: a write to a tensor whose elements may overlap}}
  %negated = aten.neg_ %windows : !aten.tensor<[3, 2], f32, "cpu">
  return
}

// -----

func.func @view_that_the_strides_forbid(%x: !aten.tensor<[2, 3], f32, "cpu"> {aten.strides = [1, 2]}) {
  // expected-error @below {{aten.view: cannot view shape [2, 3] with strides [1, 2] as [6]}}
  %flat = aten.view %x {size = [6]} : !aten.tensor<[2, 3], f32, "cpu">
  %negated = aten.neg_ %flat : !aten.tensor<[6], f32, "cpu">
  return
}

// -----

func.func @as_strided_beyond_the_storage() {
  %zeros = aten.zeros {size = [4]}
  // expected-error @below {{cannot view a storage of 4 elements with shape [3], strides [2] and offset 0}}
  %view = aten.as_strided %zeros {size = [3], stride = [2]} : !aten.tensor<[4], f32, "cpu">
  return
}

// -----

func.func @as_strided_into_gaps(%x: !aten.tensor<[4], f32, "cpu"> {aten.strides = [2]}) {
  // expected-error @below {{unsupported: a view of the storage around the elements of a tensor}}
  %view = aten.as_strided %x {size = [3], stride = [1]} : !aten.tensor<[4], f32, "cpu">
  return
}

// -----

func.func @input_keeps_its_shape(%x: !aten.tensor<[3], f32, "cpu">) {
  // expected-error @below {{aten.unsqueeze_: unsupported: changing the shape of an input or a weight in place}}
  %row = aten.unsqueeze_ %x {dim = 0} : !aten.tensor<[3], f32, "cpu">
  return
}
