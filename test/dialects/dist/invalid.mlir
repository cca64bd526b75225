// RUN: atenc-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expects its function to have a 'dist.mesh'}}
func.func @no_mesh(%x: !aten.tensor<[4], f32, "cpu"> {dist.placement = #dist.placed<shard 0>}) {
  return
}

// -----

// expected-error @below {{cannot shard dimension 1 of shape [4]}}
func.func @no_such_dimension(%x: !aten.tensor<[4], f32, "cpu"> {dist.placement = #dist.placed<shard 1>})
    attributes {dist.mesh = [2]} {
  return
}

// -----

// expected-error @below {{cannot cover a size of 5 with 2 chunks of 2}}
func.func @short_chunks(%x: !aten.tensor<[5], f32, "cpu"> {dist.placement = #dist.placed<shard 0 chunk 2>})
    attributes {dist.mesh = [2]} {
  return
}

// -----

// expected-error @below {{expects a placement for each of the mesh's 2 dimensions}}
func.func @too_few(%x: !aten.tensor<[4], f32, "cpu"> {dist.placement = #dist.placed<replicate>})
    attributes {dist.mesh = [2, 3]} {
  return
}

// -----

!part = !aten.tensor<[3], f32, "cpu">
!whole = !aten.tensor<[5], f32, "cpu">
func.func @part_of_another_rank(%x: !part) attributes {dist.mesh = [2], dist.rank = 1} {
  // expected-error @below {{expects this rank to have f32[2] on cpu, but it has f32[3] on cpu}}
  %all = dist.all_gather %x <shard 0> to <replicate> of !whole : !part -> !whole
  return
}

// -----

!x = !aten.tensor<[4], f32, "cpu">
func.func @wrong_collective(%x: !x) attributes {dist.mesh = [2], dist.rank = 1} {
  // expected-error @below {{cannot make this change of placement}}
  %all = dist.all_gather %x <partial sum> to <replicate> of !x : !x -> !x
  return
}
