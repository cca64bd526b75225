// RUN: atenc-opt %s --split-input-file --verify-diagnostics

!x = !aten.tensor<[4], f32, "cpu">
func.func @input_without_a_buffer(%x: !x) {
  // expected-error @below {{expects a buffer argument for each input and one for the result}}
  %result = kernel.call(%x) over (i0 < 4) : (!x) -> !x {
  ^bb0(%out: !kernel.buffer<f32, 4>):
  }
  return
}

// -----

!x = !aten.tensor<[4], f32, "cpu">
func.func @store_to_an_input(%x: !x) {
  %result = kernel.call(%x) over (i0 < 4) : (!x) -> !x {
  ^bb0(%in: !kernel.buffer<f32, 4>, %out: !kernel.buffer<f32, 4>):
    %at = kernel.index i0
    %value = kernel.load %in[%at] : <f32, 4>
    // expected-error @below {{may write only to the result}}
    kernel.store %value, %in[%at] : <f32, 4>
  }
  return
}

// -----

!x = !aten.tensor<[4], f32, "cpu">
func.func @reduction_without_a_value(%x: !x) {
  %result = kernel.call() over () : () -> !x {
  ^bb0(%out: !kernel.buffer<f32, 4>):
    // expected-error @below {{expects a combiner, a result and a yielded value of its type, or none}}
    %sum = kernel.sweep over (r0 < 4) by add -> f32 {
      kernel.yield
    }
  }
  return
}

// -----

!x = !aten.tensor<[4], f32, "cpu">
func.func @contraction_that_is_not_linear(%x: !x) {
  %result = kernel.call(%x) over () : (!x) -> !x {
  ^bb0(%in: !kernel.buffer<f32, 4>, %out: !kernel.buffer<f32, 4>):
    // expected-error @below {{expects one loop, in which both indices are linear}}
    %sum = kernel.contract %in[k * k], %in[k] over (k < 2) : <f32, 4>, <f32, 4> -> f32
  }
  return
}
