// RUN: atenc-opt %s --aten-partition=rank=1 --split-input-file --verify-diagnostics

!x = !aten.tensor<[4], f32, "cpu">
func.func @placements_must_be_propagated(%x: !x {dist.placement = #dist.placed<shard 0>}) -> !x
    attributes {dist.mesh = [2]} {
  // expected-error @below {{aten.neg: has no rule for its placements}}
  %result = aten.neg %x : !x
  return %result : !x
}

// -----

// expected-error @below {{expects a rank from 0 to 0, but has 1}}
func.func @rank_is_outside_the_mesh() attributes {dist.mesh = [1]} {
  return
}

// -----

// expected-error @below {{unsupported: a mesh of 2 dimensions}}
func.func @mesh_has_two_dimensions(
    %x: !aten.tensor<[4], f32, "cpu"> {dist.placement = #dist.placed<shard 0, partial max>})
    attributes {dist.mesh = [2, 2]} {
  return
}
