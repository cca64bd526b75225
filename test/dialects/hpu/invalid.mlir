// RUN: atenc-opt %s --split-input-file --verify-diagnostics

hpu.recipe {
^bb0(%x: !kernel.buffer<f32, 1>):
  // expected-error @below {{expects rank 5 at most, but has rank 6}}
  %view = hpu.view %x[0] [1, 1, 1, 1, 1, 1] by [1, 1, 1, 1, 1, 1] : <f32, 1>
}

// -----

hpu.recipe {
^bb0(%x: !kernel.buffer<f64, 1>):
  // expected-error @below {{has f64 elements, which the device lacks}}
  %view = hpu.view %x[0] [1] by [1] : <f64, 1>
}

// -----

hpu.recipe {
^bb0(%x: !kernel.buffer<f32, 6>):
  %view = hpu.view %x[0] [2, 3] by [3, 1] : <f32, 6>
  // expected-error @below {{expects the sizes [..., m, k], [..., k, n] and [..., m, n]}}
  hpu.mme %view, %view into %view : <f32> -> <f32>
}

// -----

hpu.recipe {
  // expected-error @below {{expects a fixed address in SRAM, and a bound on its size}}
  %buffer = hpu.alloc sram at 0 : <f32, #aten.int<symbol "n" min 1>>
}

// -----

hpu.recipe {
^bb0(%x: !kernel.buffer<f32, 1>):
  %view = hpu.view %x[0] [1] by [1] : <f32, 1>
  hpu.tpc(%view) lanes 64 : !hpu.view<f32> {
  ^bb0(%out: !hpu.view<f32>):
    // expected-error @below {{expects the program's 64 lanes}}
    %lanes = hpu.lanes : vector<32xi64>
  }
}
